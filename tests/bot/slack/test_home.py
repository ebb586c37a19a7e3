from automations.drafts import approval
from automations.drafts.drafting import Proposal
from automations.manage import admin, controls
from automations.model.definition.spec import Spec
from automations.model.definition.task import Task
from automations.model.messaging.places import Place
from automations.runs import browsing
from tests.bot.slack.clicking import Clicker, cast
from tests.harness import wait_for
from tests.standins.model import error
from tests.standins.slack import pings_in, text_of


def ask(daybook, team, name, instruction="Say hello.", count=1):
    """A Viewer's request, which waits for an Editor."""
    spec = Spec(name=name, tasks=(Task(instruction=instruction),) * count)
    return daybook.call(approval.submit, team.viewer, Proposal(spec), Place(kind="channel", id=team.general))


def test_an_empty_home_teaches_the_first_step(daybook, slack, team):
    _, editor, _ = cast(daybook, slack, team, "bot")

    editor.open_home()

    assert "post a digest of #support" in editor.sees
    assert {"Create via chat", "Create manually"} <= set(editor.buttons)
    editor.press("Create via chat")
    assert "Open Messages" in editor.buttons


def test_a_row_shows_status_lane_schedule_outcomes_summary_and_spend(daybook, slack, model, team):
    _, editor, _ = cast(daybook, slack, team)
    daybook.save(team.editor, schedule={"when": "every Monday at 9am"}, max_retries=0)
    model.script(error("server"), "## Today\n\n**Three** tickets came in.")
    for count in (1, 2):
        daybook.call(controls.run_now, team.editor, "Digest")
        daybook.wait_for_run(count=count)

    editor.open_home()

    for words in (
        "Active",
        "Cloud",
        "Every Monday at 09:00 (UTC)",
        "Next: Mon",
        "❌✅",
        "Three tickets came in.",
    ):
        assert words in editor.sees
    assert f"{sum(run.credits for run in daybook.runs())} credit" in editor.sees


def test_the_list_is_paged_and_back_returns_to_the_same_page(daybook, slack, team):
    _, editor, _ = cast(daybook, slack, team, "bot")
    for number in range(45):
        daybook.save(name=f"Job {number:02}")
    editor.open_home()

    editor.press("Next")
    editor.press("Open", beside="Job 25")
    editor.press("← Back")
    assert "21 to 40 of 45" in editor.sees
    editor.press("Next")

    assert "Job 44" in editor.sees
    assert "Next" not in editor.buttons
    assert "21 to 40" in text_of(editor.press("Previous"))


def test_each_filter_shows_just_its_automations(daybook, slack, model, team):
    _, editor, _ = cast(daybook, slack, team)
    names = {"Broken", "Resting", "Own", "Tagged", "Shelved", "Blocked"}
    for name in names:
        fields = {"Tagged": {"tags": ["Ops"]}, "Blocked": {"destinations": ["#support"]}}.get(name, {})
        daybook.save(team.editor if name == "Own" else team.owner, name=name, max_retries=0, **fields)
    daybook.call(controls.pause, team.owner, "Resting")
    daybook.call(controls.archive, team.owner, "Shelved")
    model.script(error("server"), "Hello.")
    slack.change(team.support, is_archived=True)
    for name in ("Broken", "Blocked"):
        daybook.call(controls.run_now, team.owner, name)
        daybook.wait_for_run(name)
    wait_for(lambda: daybook.show("Blocked").undelivered)

    def shown(view):
        return {name for name in names if f"*{name}*" in text_of(view)}

    assert shown(editor.open_home()) == names - {"Shelved"}
    filters = {
        "Failed": "Broken",
        "Paused": "Resting",
        "Mine": "Own",
        "Archived": "Shelved",
        "Needs attention": "Blocked",
    }
    for label, name in filters.items():
        assert shown(editor.press(label)) == {name}
    assert shown(editor.choose("Tag", "ops")) == {"Tagged"}


def test_drafts_come_first_for_those_who_can_approve_them(daybook, slack, team):
    _, editor, viewer = cast(daybook, slack, team, "bot")
    daybook.save(name="Existing")
    ask(daybook, team, "Wanted")

    assert "Wanted" not in text_of(viewer.open_home())
    editor.open_home()
    assert editor.sees.index("Wanted") < editor.sees.index("Existing")
    page = editor.press("Review")
    editor.press("Approve")
    editor.press("Approve", on=page)

    assert "already approved by @editor" in editor.sees
    assert daybook.show("Wanted").keeper.id == team.editor


def test_a_long_draft_is_approved_only_after_its_last_part(daybook, slack, team):
    _, editor, _ = cast(daybook, slack, team, "bot")
    ask(daybook, team, "Long", "語" * 7_990 + " The end.", count=20)
    editor.open_home()

    seen = text_of(editor.press("Review"))
    while "Read on" in editor.buttons:
        assert "Approve" not in editor.buttons
        seen += text_of(editor.press("Read on"))

    assert seen.count("語") == 7_990 * 20
    assert "Approve" in editor.buttons


def test_what_is_private_is_absent_even_from_an_owners_home(daybook, slack, team):
    owner, editor, _ = cast(daybook, slack, team, "bot")
    daybook.save(name="Open")
    daybook.save(team.editor, name="Merger", destinations=["#secret"], tags=["deal"])
    daybook.save(team.editor, name="Dentist", destinations=["@editor"])

    assert "of 3" in text_of(editor.open_home())
    owner.open_home()

    assert "1 to 1 of 1" in owner.sees
    assert not any(word in str(owner.home) for word in ("Merger", "Dentist", "deal"))
    assert not owner.offered("Tag")


def test_paging_skips_what_is_private_and_loses_nothing_else(daybook, slack, team):
    for number in range(30):
        daybook.save(team.editor, name=f"Job {number:02}", destinations=["@editor"] if number % 5 < 3 else [])

    names, after = [], None
    while True:
        page = daybook.call(browsing.page, team.owner, after=after, limit=2)
        names += [one.name for one in page.automations]
        if not (after := page.more):
            break

    assert names == [f"Job {number:02}" for number in range(30) if number % 5 >= 3]


def test_a_button_on_a_page_that_is_no_longer_theirs_reads_as_if_it_were_deleted(daybook, slack, team):
    _, editor, _ = cast(daybook, slack, team, "bot")
    slack.join(team.owner, team.secret)
    daybook.save(team.owner, name="Merger", destinations=["#secret"])
    daybook.save(team.owner, name="Gone")
    private, deleted = editor.visit("Merger"), editor.visit("Gone")
    slack.leave(team.editor, team.secret)
    daybook.call(admin.delete, team.owner, "Gone")

    answers = [text_of(editor.press("Run now", on=page)) for page in (private, deleted)]

    assert answers[0] == answers[1]
    assert "no automation by that name" in answers[0]
    assert not daybook.runs("Merger")


def test_someone_with_no_role_sees_only_that(daybook, slack, team):
    daybook.start("bot")
    daybook.save()
    guest = Clicker(slack, slack.add_user("guest", "guest"))

    guest.open_home()

    assert "no role" in guest.sees
    assert "Digest" not in guest.sees
    assert not guest.buttons


def test_names_stay_text_and_a_page_of_the_longest_fits(daybook, slack, team):
    _, editor, _ = cast(daybook, slack, team, "bot")
    for number in range(20):
        name = f"{number} <!channel> *a* <http://x.example|y> ".ljust(255, "&")
        daybook.save(name=name, tags=[f"{n}".ljust(50, "🙂") for n in range(20)])

    for view in (editor.open_home(), editor.press("Open", nth=0), editor.press("Edit")):
        assert not pings_in(view)
        assert "0 <!channel> *a* <http://x.example|y>" in text_of(view)
