"""How a task ended, decided from the evidence and never from what the model says about itself."""

from agent.final import WRITTEN_CALL, is_written_call
from agent.task import answers, attachments, items, numbers
from agent.task.answers import Answer
from agent.task.coverage import coverage
from agent.task.work import Work
from automations.model.execution.results import Result
from automations.model.workspace.connectors import tool_words
from automations.sources.web import OUTSIDE
from automations.support.errors import Failure


async def result_of(work: Work, answer: Answer | None) -> Result:
    """`answer` is None for a quiet task. Raises "could not check" if nothing that was tried could be read."""
    readings, task = work.readings, work.run.task
    if not readings.refused:
        readings.require_grounds()
    if answer and answer.hollow:
        said = WRITTEN_CALL if is_written_call(answer.text) else answer.text.strip()
        raise Failure(f'The model "{work.model.name}" twice answered without a result: {said}')
    if answer and answers.unchecked(work, answer) and not readings.refused:
        raise Failure("Could not check its condition. The model answered without reading anything.")
    gaps, attention = readings.gaps, []
    if answer and task.condition and answer.met is None:
        attention.append("The model did not say whether the condition is met, so its answer is posted.")
    if answer and answers.is_silenced(work, answer):
        work.quiet = True
        if readings.acted:
            attention.append("Its condition was not met, but it used a tool that changes things.")
    wanted = tuple(dict.fromkeys(tool for tool in readings.refused if tool not in task.may_change))
    if wanted:
        attention.append(
            f"It was refused {tool_words(wanted)}, because its card does not name that. "
            f"To allow it, add {', '.join(wanted)} to the tools that the task may change things with."
        )
    if named := [tool for tool in readings.refused if tool in task.may_change]:
        why = "Run without asking for approvals is off. Do that by hand, or turn the setting on."
        why = "a preview changes nothing." if work.run.is_trial else why
        attention.append(f"It was refused {tool_words(named)}, because {why}")
    if any(change.outcome == "failed" for change in readings.changes):
        attention.append("A change that it tried to make failed.")
    if answer and answer.cut_off:
        attention.append("The model ran out of room, so the result is incomplete.")
    if any(miss.matters for miss in readings.missed.values()):
        attention.append("Some of its sources could not be read.")
        if task.uses_web or task.connectors:
            work.fall_behind(OUTSIDE)
    if (
        answer
        and (task.uses_web or task.connectors)
        and not (readings.outside or task.compared or gaps or readings.refused)
    ):
        gaps.append(
            f"{' or '.join(task.connectors or ['the web'])}. The model answered without looking there."
        )
        if (task.can_use == "web" or task.connectors) and not readings.read and len(work.run.tasks) == 1:
            attention.append("The model read nothing, so its answer rests on no source.")
            work.fall_behind(OUTSIDE)
    check = answers.citations(work)
    text, written = attachments.separated(answer.text, check.spelled_out) if answer else ("", [])
    text, reported = items.separated(text) if work.known else (text, None)
    update = await items.update_of(work, reported, asked=answer is not None)
    # With only an empty report, it has found nothing to say.
    work.quiet |= reported is not None and not (text or written or work.attachments)
    text = work.style.mended(text, work.ledger)
    # What it wrote to a file, or reported as items, is no part of the text.
    uncovered = coverage(work, text).remarks if text and not (written or reported) else ()
    if not work.quiet and numbers.unsupported(
        work, "\n".join([text, *(one.data.decode() for one in written)])
    ):
        text = numbers.flagged(work, text)
        attention.append("The model gave figures that are in no query's result.")
    text, made = check.linked(text), [*work.attachments, *written]
    if task.ask and not task.only_if:  # who did not reply is news too
        work.quiet = False
    if (text or task.ask) and not work.quiet:
        text = "\n\n".join(filter(None, [*work.appendix, text] if task.ask else [text, *work.appendix]))
    if work.queried and not work.quiet:
        own, faults = await numbers.files(work, text, max(attachments.MAX_FILES - len(made), 0))
        text, made = numbers.with_tables(work, text), [*own, *made]
        attention += faults
    files = () if work.quiet else await attachments.keep(work.service, work.run, made)
    return Result(
        text=text or "\n".join(f"Attached: {file.name}" for file in files),
        quiet=work.quiet,
        read=tuple(readings.read),
        named=tuple(readings.named),
        shortfalls=tuple(readings.shortfalls),
        gaps=tuple(gaps),
        files=files,
        attention=" ".join(attention) or None,
        private_to=tuple(dict.fromkeys(readings.circles)),
        sources=tuple(one for one in dict.fromkeys(work.sources) if one not in work.run.reach.sources),
        wanted=wanted,
        local_model=work.style.caveat and answer is not None,
        cited=check.cited,
        remarks=(
            *((*check.remarks, *uncovered) if answer and text and not work.quiet else ()),
            *(items.remarks(work, update) if answer else ()),
        ),
        free=answer is None and not work.meter.usage.model_calls,
        charged=reported is not None,
        numbers=tuple(kept for one in work.queried if (kept := one.table.kept)),
        update=update,
        met=answer.met if answer else None,
        behind=work.behind,
    )
