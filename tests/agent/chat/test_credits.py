from datetime import UTC, datetime

from automations.model.workspace.credits import Plan
from tests.automations.runs import steps
from tests.standins.model import error


def test_chat_in_a_loop_leaves_the_automations_what_they_need(daybook, model, say):
    daybook.service.catalogue = daybook.service.catalogue.but(plan=Plan(monthly_credits=20))
    daybook.move_to(datetime(daybook.now().year + 1, 1, 21, 12, tzinfo=UTC))
    daybook.save(schedule={"when": "daily at 9"})
    model.responder = lambda _: "Hello."

    answers = [say("Hello?")[0] for _ in range(7)]

    assert [bool(answer.markdown) for answer in answers] == [True] * 6 + [False]
    assert "kept for automations" in answers[-1].status
    for _ in range(10):
        steps.fire(daybook)
        assert steps.carry_out(daybook, daybook.runs()[0]).status == "succeeded"


def test_runs_in_flight_do_not_use_up_chats_own_share(daybook, model, say):
    daybook.service.catalogue = daybook.service.catalogue.but(plan=Plan(monthly_credits=20))
    daybook.save(schedule=steps.HOURLY, if_running="always")
    for _ in range(17):
        steps.claim(daybook, steps.run_now(daybook))
    model.script(error("bad_key"), "Hello.", "Hello.")

    assert [card.markdown for _ in range(4) for card in say("Hello?")] == ["", "Hello.", "Hello.", ""]
