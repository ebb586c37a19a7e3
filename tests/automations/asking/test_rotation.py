from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from automations.asking import answering
from automations.manage import controls
from automations.model.asking import turns as rules
from automations.model.asking.turns import Turns
from automations.model.messaging.places import Ref
from tests.automations.asking.conftest import go_to, settle
from tests.harness import wait_for
from tests.standins.slack import pings_in, text_of

PEOPLE = [Ref(id=f"U{number}") for number in range(4)]
IDS = st.sampled_from([one.id for one in PEOPLE])


def taken(turns, people, count):
    order = []
    for _ in range(count):
        turns = rules.advanced(turns, people, ())
        order.append(turns.current)
    return turns, order


@settings(derandomize=True, max_examples=100, database=None, deadline=None)
@given(st.lists(st.one_of(st.none(), st.tuples(IDS, IDS)), max_size=12))
def test_swaps_give_nobody_more_turns_and_the_order_returns(steps):
    turns, order = Turns(), []
    for step in steps:
        turns, some = (rules.swapped(turns, PEOPLE, *step), []) if step else taken(turns, PEOPLE, 1)
        order += some

    order += taken(turns, PEOPLE, 32 - len(order))[1]

    assert set(Counter(order).values()) == {8} and order[-4:] == ["U0", "U1", "U2", "U3"]


def test_whoever_was_next_still_is_after_the_rotation_changes():
    turns, _ = taken(Turns(), PEOPLE[:3], 1)

    assert taken(turns, PEOPLE, 4)[1][:2] == ["U1", "U2"]
    assert taken(turns, [PEOPLE[0], PEOPLE[2]], 2)[1] == ["U2", "U0"]
    assert taken(turns, PEOPLE[2::-1], 3)[1] == ["U1", "U0", "U2"]


def test_a_turn_passes_over_the_absent_and_can_be_handed_over_or_swapped(daybook, slack, team):
    leaver, away = slack.add_user("leaver"), slack.add_user("away")
    slack.add_group("oncall", [team.editor, leaver, away, team.owner, team.viewer])
    daybook.start()
    daybook.save(
        team.editor,
        schedule={"when": "daily at 9"},
        tasks=[{"instruction": "Watch the pager.", "reminder": True}],
        rotation=["@oncall"],
        destinations=["#general"],
    )
    slack.change(leaver, deleted=True)
    daybook.call(answering.go_away, away, "in 20 days")

    def next_post():
        go_to(daybook, daybook.show().next_run)
        return slack.messages(team.general)[-1]

    daybook.call(controls.run_now, team.editor, "Digest")
    settle(daybook)
    first, second = next_post(), next_post()
    assert [pings_in(post) for post in slack.messages(team.general)] == [
        {team.editor},
        {team.editor},
        {team.owner},
    ]
    assert "It is @editor's turn. Next is @owner." in text_of(first)

    slack.click(team.owner, second, "Hand over to the next")
    assert pings_in(wait_for(lambda: slack.replies(second))[0]) == {team.viewer}
    slack.click(team.owner, second, "Hand over to the next")
    wait_for(lambda: "already been handed over" in text_of(slack.ephemerals(team.owner)[-1]))
    slack.click(team.owner, second, "Swap turns")
    wait_for(lambda: "With that of" in str(slack.modal(team.owner)))
    assert not slack.submit(team.owner, {"With that of": "@editor"}).errors

    assert daybook.cli("rotation", "Digest", "--json")["current"] == "viewer"
    assert [pings_in(next_post()) for _ in range(2)] == [{team.editor}, {team.owner}]


def test_the_turn_that_run_now_names_can_be_handed_over_before_the_first_scheduled_one(daybook, slack, team):
    daybook.save(
        team.editor,
        tasks=[{"instruction": "Watch the pager.", "reminder": True}],
        schedule={"when": "every Monday at 9"},
        rotation=["@editor", "@owner", "@viewer"],
        destinations=["#general"],
    )
    daybook.start()
    daybook.call(controls.run_now, team.editor, "Digest")

    slack.click(team.editor, slack.wait_for_post(team.general, "@editor's turn"), "Hand over to the next")

    assert "@owner takes the first turn" in text_of(wait_for(lambda: slack.ephemerals(team.editor))[0])
    coming = daybook.cli("rotation", "Digest", "--json")["coming"]
    assert [one["person"] for one in coming] == ["owner", "editor", "viewer"]
