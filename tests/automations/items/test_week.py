"""Five daily runs over a team whose open items are known."""

from tests.automations.items.desk import sections
from tests.standins.slack import text_of

VPN, REFUNDS, LOGO, KEYS, DESKS, TAX = (
    "Why is the VPN slow?",
    "Who approves refunds?",
    "Where is the new logo?",
    "Can I get the deploy keys?",
    "When do the desks come?",
    "Is the tax form due?",
)


def test_every_open_item_is_listed_each_day_none_once_settled_and_none_is_escalated_twice(
    desk, daybook, team, model
):
    desk.save(track="unanswered questions", escalate_after_minutes=2 * 24 * 60, escalate_to=["@owner"])
    runs = []

    desk.morning(0)
    vpn, _, logo, _ = (desk.say(text) for text in (VPN, f"@owner {REFUNDS}", LOGO, KEYS))
    desk.say("Answer: on the fridge", team.owner, under=desk.say("What is the wifi password?"))
    runs.append(desk.fire())

    desk.morning(1)
    desk.say("Answer: it was the router", team.owner, under=vpn)
    desk.react(logo, "eyes")
    desks = desk.say(DESKS)
    runs.append(desk.fire())

    desk.morning(2)  # nobody writes
    desk.react(logo, "white_check_mark")
    asked = len(model.requests)
    runs.append(desk.fire())
    assert (len(model.requests), runs[2].credits) == (asked, 0)

    desk.morning(3)
    desk.say("item 4 is sorted", under=desk.post_of(runs[1]))
    desk.say(TAX)
    runs.append(desk.fire())

    desk.morning(4)
    assert "Marked done" in text_of(desk.press(team.editor, desk.post_of(runs[3]), "Done: 2"))
    desk.say("Thanks for looking", under=vpn)
    desk.say("Still nothing here", under=desks)
    runs.append(desk.fire())

    assert list(map(sections, runs)) == [
        {"New": [VPN, REFUNDS, LOGO, KEYS]},
        {"New": [DESKS], "Still open": [REFUNDS, LOGO, KEYS], "Settled": [VPN]},
        {"Escalated": [REFUNDS, KEYS], "Still open": [DESKS], "Settled": [LOGO]},
        {"Escalated": [DESKS], "New": [TAX], "Still open": [REFUNDS], "Settled": [KEYS]},
        {"Still open": [DESKS, TAX], "Settled": [REFUNDS]},
    ]
    assert list(map(desk.mentioned, runs)) == [[], [], [team.owner], [team.owner], []]
    assert "open 3 days, waits on @owner, escalated" in text_of(desk.post_of(runs[3]))
    assert "1 escalated, 1 new, 1 still open, 1 settled" in desk.post_of(runs[3])["text"]
    assert vpn["ts"].replace(".", "") in runs[0].output
    assert [(one["key"], one["title"]) for one in daybook.cli("items", "Digest", "--json")] == [
        ("5", DESKS),
        ("6", TAX),
    ]
