from datetime import timedelta

from automations.checks import dataset_admin
from automations.drafts import approval
from automations.drafts.drafting import Proposal
from automations.manage import controls
from automations.model.messaging.places import OPERATOR
from automations.notebooks import indexing, notes, searching
from automations.notebooks.search.folder import index_folder
from automations.people import keys
from bot.web import site
from bot.web.markdown import to_html
from bot.web.pages import notebooks
from tests.agent.chat.conftest import add_document
from tests.bot.web.visitor import Visitor, serve, text_of
from tests.harness import wait_for
from tests.standins.model import Reply, error
from tests.standins.tracker import Tracker

HOSTILE = '"><img src=x onerror=alert(1)><script>alert(1)</script>'


def names(person):
    return [text_of(one) for one in person.page.xpath("//ul[contains(@class, 'automations')]//h3")]


def test_the_list_filters_searches_pages_and_has_both_lanes_and_the_week(daybook, monkeypatch):
    serve(daybook)
    monkeypatch.setattr("bot.web.pages.listing.PAGE", 2)
    daybook.save(name="Support digest", schedule={"when": "daily at 9"}, tags=["Help"])
    daybook.save(name="Sales digest", schedule={"when": "*/10 * * * *"})
    daybook.save(name="Shared", lane="device")
    daybook.cli("pause", daybook.save(name="Zoo", schedule={"when": "daily at 9"}).id)
    daybook.cli("device", "add", "Local", "--prompt", "Tidy up.", "--command", "true")
    person = Visitor(daybook)

    assert names(person.open("/automations")) == ["Local", "Sales digest", "Shared"]
    assert "daybook device" in person.follow("Local").sees
    assert names(person.open("/automations").follow("Next")) == ["Support digest", "Zoo"]
    assert names(person.follow("Help")) == ["Support digest"]
    assert names(person.follow("Paused")) == ["Zoo"]
    assert names(person.open("/automations?q=DIGEST+sal")) == ["Sales digest"]
    assert "No automation fits" in person.open("/automations?q=nothing&from=99999999999999999999999").sees
    tomorrow = text_of(person.follow("Coming week").page.xpath("//main//section")[1])
    assert "From 00:00 Sales digest Every day" in tomorrow and "09:00 Support digest" in tomorrow
    assert "Zoo" not in person.sees


def test_the_week_leaves_out_a_skipped_run_and_shows_when_a_pause_ends(daybook):
    serve(daybook)
    saved = daybook.save(schedule={"when": "daily at 9"})
    daybook.cli("pause", daybook.save(name="Zoo", schedule={"when": "daily at 9"}).id, "--until", "3 days")
    person = Visitor(daybook)

    def timetabled():
        return person.open("/automations/week").page.xpath("//a[contains(., 'Digest')]/time/@datetime")

    first, *rest = timetabled()
    before, after = person.sees.split("Its pause ends")
    assert before.count("Zoo") == 1 and "Zoo" in after

    person.open(f"/automations/{saved.id}").press("Skip next run")
    assert "Skipping the run on" in person.sees and timetabled() == rest
    person.open(f"/automations/{saved.id}").press("Undo skip")
    assert "Skipping" not in person.sees and timetabled() == [first, *rest]


def test_an_automations_page_has_its_runs_missed_slots_and_versions(daybook, model):
    serve(daybook, "scheduler", "worker")
    saved = daybook.save(schedule={"when": "hourly"}, retry_backoff="none", review_before_posting=True)
    model.script(error("invalid"), held := Reply("Never seen.", hold=True), "Hello.")
    daybook.move_to(saved.next_run + timedelta(hours=2, minutes=1))
    daybook.wait_for_run()
    person = Visitor(daybook).open(path := f"/automations/{saved.id}")

    assert all(words in person.sees for words in ("Failing", "What went wrong", "Missed"))
    person.press("Run now")
    drawings = person.open(f"/runs/{daybook.runs()[0].id}").drawings()
    model.wait_for(lambda: len(model.requests) == 2)
    person.press("Cancel")
    assert next(one for one in drawings if "Cancelled by @operator" in one)
    held.release()
    assert "already been started" in person.open(path).press("Run now")["error"]  # as for a double click
    Visitor(daybook).open(path).press("Run now")
    person.open(f"/runs/{daybook.runs()[0].id}").wait_to_see("Waiting for review").follow("Edit")
    person.enter(text="Hello, all.").press("Post")
    assert daybook.runs()[0].output == "Hello, all." and "Try 1" in person.sees
    daybook.call(approval.submit, OPERATOR, Proposal(saved.spec.but(name="Renamed"), target=saved.id))
    assert "Was: Digest Now: Renamed" in person.open(path).follow("Versions").sees
    person.press("Restore")
    assert daybook.show().version == 3
    assert person.open(path).press("Delete")["to"] == "/automations"


def test_notes_scroll_by_date_are_found_edited_and_deleted_and_sources_switch(daybook, model, monkeypatch):
    serve(daybook, "worker")
    monkeypatch.setattr(notebooks, "NOTES", 2)
    daybook.save(tasks=[{"instruction": "Say it.", "save_to": "Log"}])
    for day, word in enumerate(("apples", "pears", "plums"), 1):
        model.script(f"About {word}.")
        daybook.advance(days=1)
        daybook.call(controls.run_now, OPERATOR, "Digest")
        daybook.wait_for_run(count=day)
    person = Visitor(daybook).open("/notebooks").follow("Log")
    path, middle = person.path, daybook.call(notes.notes, OPERATOR, "Log")[1]

    assert "plums" in person.sees and "apples" not in person.sees
    assert "apples" in person.follow("Older notes").sees
    day = middle.created_at.astimezone().date()
    person.open(f"{path}?month={day:%Y-%m}").follow(f"{day.day} {day:%B}: 1 note")
    assert "pears" in person.sees and "plums" not in person.sees
    assert "Nothing was found" in person.open(f"{path}/search?q=pears&since=2999-01-01&until=").sees
    assert (
        "No day lies between" in person.open(f"{path}/search?q=pears&since=2999-01-01&until=2000-01-01").sees
    )
    assert (person.input("q").value, person.input("since").value) == ("pears", "2999-01-01")
    person.open(f"{path}/search?q=pears").follow("Digest").follow("Edit").enter(text="About figs.").press(
        "Save"
    )
    assert (person.path, "About figs." in person.sees) == (f"/notes/{middle.id}", True)
    assert person.post(f"/notes/{middle.id}/edit", text="Late.", revision="0")["status"] == 409
    person.press("Delete")
    assert person.status(f"/notes/{middle.id}") == 404
    person.open(f"{path}/sources").post(
        "/notebooks/upload", {"files": ("a.html", HOSTILE + "<p>Kiwis.</p>")}, notebook="Log"
    )
    saved = person.http.get(person.open(person.path).page.xpath("//a[text()='a.html']/@href")[0])
    assert saved.headers["content-type"] == "application/octet-stream"
    assert saved.headers["content-disposition"].startswith("attachment")
    person.press("Use a.html")
    assert "Nothing was found" in person.open("/search?q=kiwis").sees


def test_a_result_has_its_emoji_drawn_and_its_summary_leaves_the_sources_out(daybook, model):
    serve(daybook, "worker")
    add_document(daybook, "Plans", "roadmap.md", "The launch is in May.")
    daybook.save(tasks=[{"instruction": "Say when the launch is.", "notebook": "Plans"}])
    model.script("The launch is in May :tada: [s1]")
    daybook.call(controls.run_now, OPERATOR, "Digest")
    run, person = daybook.wait_for_run(), Visitor(daybook)

    assert "in May 🎉 1" in person.open(f"/runs/{run.id}").sees
    assert person.open("/automations").page.find_class("latest")[0].text == "The launch is in May 🎉"


def test_the_pages_process_indexes_a_large_workspace_before_anyone_searches(daybook, monkeypatch):
    monkeypatch.setattr(searching, "LARGE", 2)
    add_document(daybook, "Plans", "roadmap.md", "The launch is in May.")
    daybook.call(searching.keep_ready)
    assert not index_folder(daybook.service).exists()
    add_document(daybook, "Minutes", "june.md", "The launch was late.")

    serve(daybook)
    wait_for(lambda: sum(map(bool, indexing._index(daybook.service).revisions().values())) == 2)
    monkeypatch.delattr(indexing, "_load")

    found = Visitor(daybook).open("/search?q=launch").sees
    assert "roadmap.md" in found and "june.md" in found


def test_data_is_added_and_queried_and_owners_administer(daybook, slack, team):
    serve(daybook)
    owner = Visitor(daybook, "@owner").open("/data")

    owner.press("Add", {"file": ("sales.csv", b"region,eur\nNorth,5\nSouth,\n")})
    owner.press("Run query")
    assert "North 5 South NULL 2 rows" in owner.sees and "just now" in owner.sees
    assert owner.enter(sql="DROP TABLE sales").press("Run query")["status"] == 400
    for name in ("Morning", "Morning again"):
        daybook.save(name=name, schedule={"when": "daily at 9"}, destinations=["#general"])
    owner.open("/owners").press("Look for duplicates")
    assert "Morning is repeated by Morning again" in owner.sees
    owner.press("Second approval")
    owner.enter(approvals_channel="#general").press("Save")
    owner.follow("People").press("Set the role", person="@editor")
    with Tracker() as tracker:
        owner.follow("Connections").enter(name="tracker", url=tracker.url, secret=tracker.token).press(
            "Add a connector"
        )
    assert tracker.url in owner.sees and tracker.token not in owner.sees
    assert "dbk_" in owner.press("Create a key")["card"]
    assert owner.enter(person="@viewer").press("Create a key")["card"] is None
    assert "dbk_" in Visitor(daybook, "@viewer").press("Show it")["card"]
    owner.press("Revoke")
    assert len(daybook.call(keys.listed, OPERATOR)) == 1
    log = owner.follow("Audit log").sees
    for words in ("second_approver: on", "#general", "@editor: viewer", "revoked a key"):
        assert words in log


def test_what_people_sources_and_models_write_stays_text_on_every_page(daybook, model):
    serve(daybook, "worker")
    person = Visitor(daybook).open("/")
    add_document(daybook, HOSTILE, f"{HOSTILE}.md", HOSTILE)
    daybook.call(dataset_admin.add, OPERATOR, "a.csv", b"<script>a,b\n<script>,<img src=x>\n")
    task = {"instruction": HOSTILE, "notebook": HOSTILE, "save_to": HOSTILE}
    saved = daybook.save(
        name=HOSTILE, tasks=[task], tags=["<script>"], schedule={"when": "hourly"}, destinations=["terminal"]
    )
    model.responder = lambda request: (
        f"{HOSTILE} [s1] ![x](https://example.com/x.png) [y](javascript:alert(1))"
    )
    daybook.call(controls.run_now, OPERATOR, saved.id)
    daybook.wait_for_run(saved.id)
    person.post("/chat", text=HOSTILE)
    waiting, seen = ["/", "/search?q=alert+<script>", "/owners/audit"], set()

    while waiting:
        seen.add(path := waiting.pop())
        page = person.open(path).page
        assert not page.xpath(
            "//body//script | //*[@onerror or @style] | //img[not(starts-with(@src, '/static/'))]"
        ), path
        assert not page.xpath("//a[starts-with(@href, 'javascript')]"), path
        links = {link.partition("#")[0] for link in page.xpath("//a[starts-with(@href, '/')]/@href")}
        waiting += [
            link for link in links - seen - {*waiting} if "month=" not in link and "/sources/" not in link
        ]

    assert len(seen) > 25 and any("/citations/" in path for path in seen)


def test_every_route_needs_a_session_and_refuses_odd_input_with_a_reason(daybook):
    serve(daybook)
    person, stranger = Visitor(daybook), Visitor(daybook)
    stranger.http.cookies.clear()
    odd = dict.fromkeys(
        ("chat", "value", "action", "person", "state", "from", "day", "month", "source"), "\0é" * 300
    )

    for route in (route for page in site.PAGES for route in page.ROUTES if "/enter/" not in route.path):
        path = route.path_format.format_map(dict.fromkeys(route.param_convertors, "x%00..-1"))
        if "GET" in route.methods:
            assert stranger.status(path) == 401, path
            assert person.status(path, **odd) < 500, path
        else:
            assert stranger.post(path)["status"] == 401, path
            assert max(person.post(path)["status"], person.post(path, **odd)["status"]) < 500, path


def test_citations_lead_to_their_passages_and_nothing_else_is_taken_for_one():
    shown = to_html(
        "# A\nOne [1], two [[2]](https://a.example), `[1]`, [3] and [see [1]](https://b.example)",
        ((1, "/1"), (2, "/2")),
    )

    assert [shown.count(f'href="{to}"') for to in ("/1", "/2", "https://a.example", "https://b.example")] == [
        1,
        1,
        0,
        1,
    ]
    assert "<h3>A</h3>" in shown and "[3]" in shown
