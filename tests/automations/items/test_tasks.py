"""Open items and counts, beyond the ordinary week."""

import json
import re

import pytest

from agent.task import items as reporting
from automations.drafts.approval import Refused
from automations.manage import controls
from automations.model.items import tracking
from automations.model.messaging.places import OPERATOR, Ref
from automations.notebooks import documents
from automations.runs import items
from automations.support.errors import Invalid
from tests.automations.items.desk import MESSAGE, clerk, sections
from tests.standins.model import call, error
from tests.standins.slack import buttons_of, text_of

PRINTER, VPN = "Who can fix the printer?", "Why is the VPN slow?"


def run_now(desk):
    before = len(desk.daybook.runs())
    desk.daybook.call(controls.run_now, desk.team.editor, "Digest")
    return desk.daybook.wait_for_run(count=before + 1)


def test_a_sweep_raises_a_question_once_when_it_is_old_enough_and_asks_no_model_in_between(desk, team, model):
    desk.save("0 * * * *", raise_after_minutes=120, mention_waiting=True)
    desk.say(f"@owner {PRINTER}")
    vpn = desk.say(VPN)

    first = desk.fire()
    desk.say("Answer: the router", team.owner, under=vpn)
    runs = [first, *(desk.fire() for _ in range(4))]

    assert list(map(sections, runs)) == [{}, {}, {"New": [PRINTER]}, {}, {}]
    assert [(run.usage.model_calls, run.credits) for run in runs] == [(1, 1), (1, 1), (0, 0), (0, 0), (0, 0)]
    assert list(map(desk.mentioned, runs)) == [[], [], [team.owner], [], []]


def test_an_instruction_alone_is_enough_for_a_model_that_reports_items(desk, model):
    model.responder = lambda request: clerk(request).replace("<items>", "<items>\nafter | 120")
    desk.save("0 * * * *", instruction="Questions unanswered for two hours")
    desk.say(PRINTER)

    runs = [desk.fire() for _ in range(4)]

    assert list(map(sections, runs)) == [{}, {}, {"New": [PRINTER]}, {}]
    assert len(model.requests) == 1
    assert '"I" and "me" are editor' in model.requests[0].last


def test_a_model_that_writes_only_markdown_gives_a_plain_digest_and_loses_no_item(desk, model):
    desk.save(track="questions", escalate_after_minutes=24 * 60)
    desk.say(PRINTER)
    desk.fire()
    desk.say("The new coffee is good")
    model.script(
        "- The coffee is liked :coffee: at 10:30:45, `:not:` [s1]\n- The feed's <items> tag is gone [s1]"
    )

    run = desk.fire()

    assert re.match(r"- The coffee is liked .* \[\[1\]\]\(https://", run.output)
    assert sections(run) == {"Still open": [PRINTER]}  # what it was shown may have settled it
    assert "tag is gone" in run.output
    assert "was not updated" in text_of(post := desk.post_of(run))
    assert re.findall(r"'emoji', 'name': '(\w+)'", str(post["blocks"])) == ["coffee"]


def test_a_report_is_only_text_and_counts_only_if_it_rests_on_something_that_was_read(desk, model):
    desk.save(track="questions")
    desk.say(PRINTER)
    desk.fire()
    desk.say("Hello")
    model.script(
        "```\n<items>\nsettled | 1 | I just know\nsettled | 7 | [s1] | no such item\nopen | | nobody | Unsourced\n"
        "- open | [s1] | legal, @nobody2 | **Ask** [us](https://made.example/up) <!here> a|b\nwaits | 1 | @owner"
    )

    run = desk.fire()

    assert sections(run) == {"New": [r"Ask us \<!here\> a \| b"], "Still open": [PRINTER]}
    assert "waits on legal, nobody2" in run.output
    assert "waits on @owner" in run.output
    assert not desk.mentioned(run)


def test_an_item_reads_as_plain_words_whatever_markdown_the_model_gave_it(desk, model):
    desk.save(track="questions")
    desk.say("Who reviews https://git.example/412")
    model.script("<items>\nopen | [s1] | Nobody yet | Review `iam` in [PR 412](https://git.example/412)")

    post = text_of(desk.post_of(desk.fire()))

    assert "Item 1: Review iam in PR 412 (https://git.example/412)" in post
    assert "waits on" not in post


def test_what_comes_back_in_a_settled_thread_is_a_new_item_but_what_was_said_before_done_is_not(
    desk, team, model
):
    desk.save(track="questions", escalate_after_minutes=24 * 60)
    printer, vpn = desk.say(PRINTER), desk.say(VPN)
    post = desk.post_of(desk.fire())
    desk.morning(1)
    desk.say("Still slow", under=vpn)
    desk.daybook.advance(minutes=1)
    desk.press(team.editor, post, "Done: 1")
    desk.press(team.editor, post, "Done: 2")
    desk.say("It has jammed again", under=printer)
    model.script("<items>\nopen | [s1][s2] | | Jammed again\nopen | [s3][s4] | | Still slow\n</items>")

    run = desk.fire()

    assert sections(run) == {"New": ["Jammed again"], "Settled": [PRINTER, VPN]}
    assert "open 7 hours" in run.output
    assert f"[s3] {VPN} (settled Tue" in model.requests[-1].last


def test_run_now_raises_nothing_twice_and_snoozing_assigning_and_deleting_are_heeded(
    desk, daybook, slack, team
):
    desk.save(track="questions")
    desk.say(PRINTER)
    vpn, _ = desk.say(VPN), desk.say("Is it Friday?")
    run_now(desk)
    desk.model.script("<items>\nopen | [s1] | | The printer, in other words\n</items>")
    first = desk.fire()
    assert sections(first) == {"Still open": [PRINTER, VPN, "Is it Friday?"]}

    card = desk.press(team.editor, desk.post_of(first), "Snooze, assign…")
    assert "Assign: 3" in buttons_of(card)
    daybook.call(items.snooze, team.editor, "Digest", "1", days=2)
    daybook.call(items.assign, team.editor, "Digest", "3", to=Ref(id=team.viewer))
    slack.delete(vpn)
    second, _, fourth = desk.fire(), desk.fire(), desk.fire()

    assert "VPN" not in second.output
    assert "1 snoozed item" in second.output
    assert desk.mentioned(second) == [team.viewer]
    assert sections(fourth) == {"Still open": [PRINTER, "Is it Friday?"]}


def test_items_go_with_the_channel_that_they_came_from(desk, daybook, team):
    desk.save(track="questions", channels=["#support", "#general"])
    desk.say(PRINTER)
    desk.say(VPN, channel=team.general)
    desk.fire()

    (spec,) = daybook.cli("export", "Digest", "--json")
    spec["tasks"][0]["channels"] = ["#general"]
    daybook.cli("import", "-", input=json.dumps(spec))

    assert sections(desk.fire()) == {"Still open": [VPN]}


def test_themes_are_added_up_by_code_and_keep_their_names(desk, model):
    def sort(request):
        names = {
            "bill": "billing" if "Billing" in request.last else "Billing",
            "slow": "Speed",
            "crash": "Crashes",
        }
        said = MESSAGE.findall(request.last)
        lines = [
            f"theme | {name} | {''.join(one[1] * 2 for one in said if word in one[4])}"
            for word, name in names.items()
        ]
        return "\n".join(["Mostly money [s1].", "<items>", *lines, "</items>"])

    model.responder = sort
    desk.save("0 17 * * 1", themes="complaints")
    for text in ("bill is wrong", "double bill", "so slow", "bill again"):
        desk.say(text)
    first = desk.fire()
    for text in ("a crash", "bill", "crash!"):
        desk.say(text)
    run_now(desk)
    second = desk.fire()

    def rows(run):
        return [[cell.strip() for cell in line.split("|")[1:-2]] for line in run.output.splitlines()[4:]]

    assert rows(first) == [["Billing", "3"], ["Speed", "1"]]
    assert rows(second) == [
        ["Crashes", "2", "0", "+2"],
        ["Billing", "1", "3", "-2"],
        ["Speed", "0", "1", "-1"],
    ]


def test_who_has_not_posted_is_known_even_when_nobody_has(desk, team, model):
    model.responder = lambda request: "Some are missing. <finished/>"
    desk.save(instruction="Who has not posted their update?", roll_call=True)

    assert not desk.fire().quiet
    assert "\neditor, owner, viewer\n" in model.requests[-1].last
    desk.say("Mine is done", team.owner)
    desk.fire()
    assert "\neditor, viewer\n" in model.requests[-1].last


def test_all_my_channels_are_those_shared_at_each_run_and_go_only_to_me(desk, slack, team, model):
    mine = {"channels": [], "my_channels": True, "track": "what waits on me"}
    with pytest.raises(Invalid, match="only to them"):
        desk.save(**mine)
    with pytest.raises(Refused, match="Only @owner"):
        desk.save(to="@owner", **mine)
    desk.save(to="@editor", **mine)
    theirs = slack.add_channel("board", [team.owner])
    desk.say("Should we sell?", team.owner, channel=theirs)
    desk.say(PRINTER)
    desk.say(VPN, team.editor, channel=team.secret)

    assert sections(desk.fire()) == {"New": [VPN, PRINTER]}
    slack.leave(team.editor, team.secret, tell=True)
    desk.daybook.service.directory.forget()
    assert sections(desk.fire()) == {"Still open": [PRINTER]}


def test_telling_daybook_under_a_post_settles_an_item_at_once_if_it_is_named(
    desk, daybook, slack, team, model
):
    desk.save(track="questions")
    desk.say(PRINTER)
    desk.say(VPN)
    post = desk.post_of(desk.fire())

    model.script(call("items", action="done", item=2), call("items", action="done", item="1"))
    desk.say(f"<@{slack.bot}> item 2 is sorted", team.editor, under=post)
    slack.wait_for_post(team.general, "Marked done by @editor")
    desk.say(f"<@{slack.bot}> what is this about?", team.editor, under=post)
    slack.wait_for_post(team.general, "Press to confirm")

    assert f"Item 2: {VPN}" in model.requests[-1].last
    assert [one["title"] for one in daybook.cli("items", "Digest", "--json")] == [PRINTER]


def test_a_task_reads_several_notebooks(daybook, model):
    model.responder = lambda request: "Both [s1][s2]"
    for name in ("Plans", "Prices"):
        daybook.call(
            documents.add, OPERATOR, name, [documents.Incoming(name, "a.md", "", f"All {name}".encode())]
        )
    daybook.start("worker")
    daybook.save(tasks=[{"instruction": "Compare.", "notebook": "Plans", "more_notebooks": ["Prices"]}])

    daybook.call(controls.run_now, OPERATOR, "Digest")

    assert daybook.wait_for_run().results[0].read == tuple(
        f"1 document in the {one} notebook" for one in ("Plans", "Prices")
    )
    assert {one.name for one in daybook.show().reach.sources} == {"Plans", "Prices"}


def test_themes_are_counted_in_full_when_the_messages_have_to_be_read_in_parts(
    daybook, request, slack, team, model
):
    daybook.env["DAYBOOK_CONTEXT_TOKENS"] = "4096"
    desk = request.getfixturevalue("desk")

    def sort(asked):
        markers = "".join(one[1] for one in MESSAGE.findall(asked.last) if "bill" in one[4])
        name = "BILLING" if "\nBilling\n" in asked.last else "Billing"
        return f"Notes [s1]\n<items>\ntheme | {name} | {markers}\n</items>" if markers else "Money [s1]"

    model.responder = sort
    for n in range(200):
        slack.seed(team.viewer, team.support, f"{'My bill' if n % 2 else 'The sky'} is wrong, number {n}")
    desk.save(themes="complaints")

    assert "| Billing | 100 |" in desk.fire().output
    assert len(model.requests) > 2


def test_nothing_counts_as_raised_until_the_tasks_after_it_have_succeeded(desk, daybook, team, model):
    watch = {
        "instruction": "Look.",
        "channels": ["#support"],
        "escalate_after_minutes": 60,
        "escalate_to": ["@owner"],
    }
    tasks = [watch, {"instruction": "Translate."}]
    daybook.save(team.editor, schedule={"when": "0 17 * * *"}, destinations=["#general"], tasks=tasks)
    translations = iter([error("invalid"), "Un [s1]", "Deux [s1]"])
    model.responder = lambda request: next(translations) if "Translate." in request.last else clerk(request)
    desk.say(PRINTER)

    runs = [desk.fire() for _ in range(3)]

    assert [run.status for run in runs] == ["failed", "succeeded", "succeeded"]
    assert list(map(desk.mentioned, runs)) == [[], [team.owner], []]
    assert [one.key for one in runs[2].items] == ["1"]


def test_items_that_a_post_has_no_room_for_stay_open_and_can_be_settled(desk, team, model, monkeypatch):
    for module in (tracking, reporting):
        monkeypatch.setattr(module, "MAX_LISTED", 1)
    desk.save(track="questions")
    printer, _ = desk.say(PRINTER), desk.say(VPN)
    desk.fire()

    crowded = desk.fire()
    desk.say("Answer: Kim", team.owner, under=printer)
    settling = desk.fire()

    assert sections(crowded) == {"Still open": [VPN]} and "still open: 1 older item" in crowded.output
    assert sections(settling) == {"Still open": [VPN], "Settled": [PRINTER]}
