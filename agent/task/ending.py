"""How a task ended, decided from the evidence and never from what the model says about itself."""

from langchain_core.messages import AIMessage

from agent.models import cut_off
from agent.task import attachments
from agent.task.material import Work
from automations.runs import Result


async def result_of(work: Work, answer: AIMessage | None) -> Result:
    """`answer` is None for a quiet task. Raises "could not check" if nothing that was tried could be read."""
    evidence, task = work.evidence, work.run.task
    if not evidence.refused:
        evidence.require_grounds()
    gaps, attention = evidence.gaps, []
    if evidence.refused:
        attention.append(
            f"It was refused {', '.join(dict.fromkeys(evidence.refused))}, because Run without asking for "
            "approvals is off. Do that by hand, or turn the setting on."
        )
    if answer and cut_off(answer):
        attention.append("The model ran out of room, so the result is incomplete.")
    if any(miss.matters for miss in evidence.missed.values()):
        attention.append("Some of its sources could not be read.")
    if (task.uses_web or task.connectors) and not (evidence.outside or gaps or evidence.refused):
        gaps.append(
            f"{' or '.join(task.connectors or ['the web'])}. The model answered without looking there."
        )
    text, written = attachments.separated(answer.text) if answer else ("", [])
    files = await attachments.keep(work.service, work.run, [*work.attachments, *written])
    return Result(
        text=text or "\n".join(f"Attached: {file.name}" for file in files),
        quiet=work.quiet,
        read=tuple(evidence.read),
        gaps=tuple(gaps),
        files=files,
        attention=" ".join(attention) or None,
        private_to=tuple(dict.fromkeys(evidence.circles)),
        notebooks=tuple(dict.fromkeys(work.notebooks)),
        local_model=work.model.local and not work.quiet,
    )
