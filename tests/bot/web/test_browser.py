"""The pages in a real Chromium, with their scripts and under their content security policy."""

import re

import pytest
from playwright.sync_api import expect

from automations.manage import admin
from automations.model.messaging.places import OPERATOR, Ref
from tests.agent.chat.conftest import add_document
from tests.agent.chat.scripts import drafts
from tests.automations.checks.suppliers import Suppliers, answer, query
from tests.bot.web.browser import CHROMIUM, DESKTOP, PHONE, barriers, chromium, sign_in
from tests.bot.web.visitor import serve

pytestmark = [
    pytest.mark.skipif(
        CHROMIUM is None, reason="No Chromium is on PATH, so the pages were not tried in a browser"
    ),
]
WAIT_MS = 30_000
DROP = """() => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File(["The venue is booked."], "venue.md"));
    document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
}"""


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=WAIT_MS)
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, daybook):
    page, errors = browser.new_page(viewport=DESKTOP), []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
    yield page
    page.context.close()
    assert not errors


def press(page, name):
    named = {"name": name, "exact": True}
    page.get_by_role("button", **named).or_(page.get_by_role("link", **named)).last.click()


def sees(page, words, within="main"):
    expect(page.locator(within)).to_contain_text(words)


def test_ask_edit_approve_run_read_the_note_and_open_a_citation(page, daybook, model):
    serve(daybook, "worker")
    model.script(drafts(name="Team digest", notebook="team", when="every weekday at 9"))
    model.responder = lambda request: (
        "Something is at risk. " + re.findall(r"\[s\d+\]", request.text.partition("The bank has not")[0])[-1]
    )
    sign_in(page, daybook)

    press(page, "Add the examples")
    sees(page, "Added")
    press(page, "Ask for it")
    press(page, "Edit")
    page.get_by_label("At", exact=True).fill("08:30")
    press(page, "Save")
    sees(page, "Every weekday at 08:30", "#chat")
    press(page, "Approve")
    press(page, "Run now")
    sees(page, "Something is at risk.")
    page.evaluate(DROP)
    sees(page, "The Notes notebook now has venue.md")
    assert not barriers(page)
    press(page, "Notebooks")
    page.get_by_role("link", name="Notes 1 note").click()
    page.get_by_role("link", name="Citation 1").first.press("Enter")

    sees(page, "roadmap.md", "#dialog")
    sees(page, "at risk", "#dialog blockquote")
    page.keyboard.press("Escape")
    assert not barriers(page)
    assert daybook.show("Team digest").next_run.minute == 30


def test_the_form_completes_reorders_summarises_previews_and_keeps_what_was_typed(
    page, daybook, slack, team, model
):
    address = serve(daybook, "worker")
    add_document(daybook, "Plans", "roadmap.md", "The launch is in May.")
    model.responder = lambda request: "It is in May."
    sign_in(page, daybook, team.editor)
    page.emulate_media(color_scheme="dark")
    page.goto(f"{address}/automations/new")

    page.get_by_label("Instruction", exact=True).focus()
    for typed, offered in (("Compare @road", "roadmap.md (Plans)"), ("with #sup", "#support")):
        page.keyboard.type(typed)
        expect(page.get_by_role("option", name=offered)).to_be_visible()
        page.keyboard.press("Enter")
    sees(page, "#support: messages", "#live-summary")
    press(page, "Add a task")
    page.get_by_label("Instruction", exact=True).nth(1).fill("Say hello.")
    press(page, "Move task 2 up")
    expect(page.get_by_label("Instruction", exact=True).first).to_have_value("Say hello.")
    page.get_by_label("Repeat").select_option("words")
    page.get_by_label("When", exact=True).fill("every other Friday at 4pm")
    sees(page, re.compile(r"Next runs\s*Fri .*16:00"), "#live-summary")
    press(page, "Save")
    expect(page.get_by_label("Name", exact=True)).to_be_focused()
    assert not barriers(page)
    page.keyboard.type("Plan check")
    press(page, "Preview")
    sees(page, "It is in May.", "#live-trial")
    press(page, "Save")

    sees(page, "Saved as version 1", "#notices")
    task = daybook.show("Plan check").spec.tasks[1]
    assert task.instruction == "Compare @roadmap.md with #support"
    assert ([one.name for one in task.files], [one.id for one in task.channels]) == (
        ["roadmap.md"],
        [team.support],
    )


def test_a_checks_run_has_its_trend_sortable_evidence_and_pdf(page, daybook, model):
    address = serve(daybook, "worker")
    (suppliers := Suppliers(daybook)).missing(1)
    suppliers.save(check={"template": "default"})
    suppliers.run()
    model.script(query(), answer("needs_attention", "Twelve lack one", cites="E2"))
    run = suppliers.run(120)
    sign_in(page, daybook)
    page.set_viewport_size(PHONE)

    page.goto(f"{address}/runs/{run.id}")

    sees(page, "Needs attention", ".verdict")
    expect(page.get_by_role("img", name="No VAT ID, over 2 runs. The latest is 120.")).to_be_visible()
    expect(page.locator("#E2 tbody tr")).to_have_count(120)
    for _ in range(2):
        press(page, "name")
    expect(page.locator("#E2 tbody tr").first).to_have_text("=Gap 119")
    press(page, "Acknowledge")
    sees(page, "acknowledged by @operator")
    page.keyboard.press("Escape")
    press(page, "PDF")
    press(page, "Render PDF")
    expect(page.get_by_role("img", name="Page 1")).not_to_have_js_property("naturalWidth", 0)
    with page.expect_download() as saved:
        press(page, "Save the PDF")
    assert saved.value.path().read_bytes().startswith(b"%PDF")
    page.goto(f"{address}/runs/{suppliers.run(1).id}")
    assert not barriers(page)
    press(page, "All its runs")
    for choice in ("Go back", "Delete"):
        press(page, "Delete")
        assert daybook.show("VAT")
        page.get_by_role("dialog").get_by_role("button", name=choice).click()
    sees(page, "Deleted. Its notes stay.", "#notices")


def test_a_viewer_reads_and_asks_but_changes_nothing(page, daybook, slack, team):
    address = serve(daybook)
    saved = daybook.save(team.editor, destinations=["#general"])
    hidden = daybook.save(team.editor, name="Hush", destinations=["#secret"])
    sign_in(page, daybook, team.viewer)
    page.route("**/live", lambda route: route.abort())  # or the page would drop its buttons by itself
    page.goto(f"{address}/automations/{saved.id}")
    daybook.call(admin.set_role, OPERATOR, Ref(id=team.viewer), "viewer")

    page.evaluate("document.querySelector('[value=pause]').form.requestSubmit()")

    sees(page, "your role is Viewer", "#notices")
    page.reload()
    expect(page.locator("main button, main .button")).to_have_text(["Subscribe"])
    assert [page.goto(address + path).status for path in ("/owners", f"/automations/{hidden.id}")] == [
        403,
        404,
    ]
    press(page, "Automations")
    expect(page.locator("body")).not_to_contain_text(re.compile("Hush|Owners"))
    assert not barriers(page)
    press(page, "New automation")
    page.get_by_label("Name", exact=True).fill("Mine")
    page.get_by_label("Instruction", exact=True).fill("Say hello.")
    press(page, "Send for approval")
    sees(page, "another person has to approve it", "#notices")
    expect(page.locator("main .buttons")).to_have_text(re.compile(r"^\s*Reject\s*Edit\s*$"))
    assert daybook.show().status == "active"
