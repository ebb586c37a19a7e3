"""An automation's people at a glance: whose turn it is, who has answered, and the reader's own choices."""

from dataclasses import dataclass

from automations.asking import answering, polls, rotations
from automations.model.asking.questions import Poll, Question, poll_of
from automations.model.definition.automation import Automation
from automations.model.execution.runs import Run
from automations.model.messaging.card import Button, Card, Row
from automations.model.messaging.places import OPERATOR
from automations.model.messaging.words import moment
from automations.model.workspace.members import Member
from automations.people import access, members
from automations.runs import browsing
from automations.store.context import Service
from automations.support.text import clipped

RUNS_LOOKED_AT = 3  # for the latest that asked
MAX_NAMES = 600  # characters of one row


@dataclass(frozen=True)
class Overview:
    automation: Automation
    card: Card
    answers: list[Question]  # of the latest run that asked, if the reader may see them
    unanswered: dict[str, list[Question]]


async def of(service: Service, actor: str, name: str) -> Overview:
    member = await members.allowed(service, actor, "view")
    automation = await browsing.find(service, member, name)
    rows, questions, unanswered = list[Row](), list[Question](), dict[str, list[Question]]()
    if automation.spec.rotation:
        rows += await service.transact(lambda tx: rotations.rows(tx, automation))
    if latest := await _latest(service, member, automation):
        run, poll = latest
        questions = await polls.questions_of(service, poll)
        unanswered = await polls.by_standing(service, questions)
        label = "Answered" if poll.closed or run.finished else "Answered so far"
        count = f"{sum(bool(one.parts) for one in questions):,} of {len(questions):,}"
        rows.append(Row(label=label, text=f"{count}, for {moment(run.due, run.zone)}"))
        to_come = {} if poll.closed else {"Did not reply": "No reply yet", "Not reached": "Not asked yet"}
        unanswered = {to_come.get(why, why): some for why, some in unanswered.items()}
        for why, some in unanswered.items():
            names = clipped(", ".join(f"@{one.person.label}" for one in some), MAX_NAMES)
            rows.append(Row(label=why, text=names))
        if run.spec.review_before_posting and not run.reviewed_by(actor):
            questions = []
    if automation.subscribers:
        rows.append(Row(label="Subscribers", text=f"{len(automation.subscribers):,}"))
    readers = access.Readers(service, member)
    answers = [one for one in questions if one.parts and await readers.may_have([one.readers])]
    own = [one for one in await answering.open_questions(service, actor) if one.automation == automation.id]
    buttons = [Button(action="answer", label="Answer", value=one.poll, style="primary") for one in own[:1]]
    card = Card(rows=tuple(rows), buttons=(*buttons, *_buttons(member, automation)))
    return Overview(automation, card, answers, unanswered)


async def _latest(service: Service, member: Member, automation: Automation) -> tuple[Run, Poll] | None:
    if not any(task.ask for task in automation.spec.tasks):
        return None
    for run in await browsing.runs(service, member.id, automation.id, limit=RUNS_LOOKED_AT):
        ids = [poll_of(run, at) for at, task in enumerate(run.spec.tasks) if task.ask]
        if found := await service.store.get_many(Poll, ids):
            return run, found[-1]
    return None


def _buttons(member: Member, automation: Automation) -> list[Button]:
    spec, id, buttons = automation.spec, automation.id, []
    if spec.rotation[1:] and rotations.may_change(member, automation):
        following = rotations.schedule_of(automation)[0][0]
        buttons += [
            Button(action="skip_turn", label=f"Skip @{following.label}", value=f"{id} {following.id}"),
            Button(action="swap", label="Swap turns", value=id),
        ]
    if member.id == OPERATOR or spec.lane == "device" or automation.builtin:
        return buttons
    sent = any(place.id == member.id for place in spec.destinations)
    if member.id in automation.opted_out:
        return [*buttons, Button(action="opt_in", label="Allow its messages to me", value=id)]
    if member.id in automation.subscribers:
        buttons.append(Button(action="unsubscribe", label="Unsubscribe", value=id))
    elif not sent:
        buttons.append(Button(action="subscribe", label="Subscribe", value=id))
    if sent or any(task.ask for task in spec.tasks):
        buttons.append(Button(action="opt_out", label="Stop its messages to me", value=id))
    return buttons
