"""How a task ended, decided from the evidence and never from what the model says about itself."""

from agent.local.mending import mended
from agent.task import answers, attachments
from agent.task.answers import Answer
from agent.task.material import Work
from agent.task.outside import OUTSIDE
from automations.model.execution.runs import Result
from automations.support.errors import Failure


async def result_of(work: Work, answer: Answer | None) -> Result:
    """`answer` is None for a quiet task. Raises "could not check" if nothing that was tried could be read."""
    evidence, task = work.evidence, work.run.task
    if not evidence.refused:
        evidence.require_grounds()
    if answer and answers.is_hollow(work, answer):
        raise Failure(f'The model "{work.model.name}" twice answered without a result: {answer.text.strip()}')
    if answer and answers.unchecked(work, answer) and not evidence.refused:
        raise Failure("Could not check its condition. The model answered without reading anything.")
    gaps, attention = evidence.gaps, []
    if answer and task.condition and answer.met is None:
        attention.append("The model did not say whether the condition is met, so its answer is posted.")
    if answer and answers.is_silenced(work, answer):
        work.quiet = True
        if evidence.acted:
            attention.append("Its condition was not met, but it used a tool that changes things.")
    if evidence.refused:
        why = "Run without asking for approvals is off. Do that by hand, or turn the setting on."
        why = "a preview changes nothing." if work.run.is_trial else why
        attention.append(f"It was refused {', '.join(dict.fromkeys(evidence.refused))}, because {why}")
    if answer and answer.cut_off:
        attention.append("The model ran out of room, so the result is incomplete.")
    if any(miss.matters for miss in evidence.missed.values()):
        attention.append("Some of its sources could not be read.")
        if task.uses_web or task.connectors:
            work.fall_behind(OUTSIDE)
    if (
        answer
        and (task.uses_web or task.connectors)
        and not (evidence.outside or task.watch or gaps or evidence.refused)
    ):
        gaps.append(
            f"{' or '.join(task.connectors or ['the web'])}. The model answered without looking there."
        )
    check = answers.citations(work)
    text, written = attachments.separated(answer.text, check.spelled_out) if answer else ("", [])
    text = check.linked(mended(text, work.ledger) if work.model.local else text)
    files = (
        () if work.quiet else await attachments.keep(work.service, work.run, [*work.attachments, *written])
    )
    return Result(
        text=text or "\n".join(f"Attached: {file.name}" for file in files),
        quiet=work.quiet,
        read=tuple(evidence.read),
        gaps=tuple(gaps),
        files=files,
        attention=" ".join(attention) or None,
        private_to=tuple(dict.fromkeys(evidence.circles)),
        notebooks=tuple(dict.fromkeys(work.notebooks)),
        local_model=work.model.local and answer is not None,
        cited=check.cited,
        remarks=() if work.quiet else check.remarks,
        met=answer.met if answer else None,
        behind=work.behind,
    )
