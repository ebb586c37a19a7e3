from automations.checks import datasets
from automations.manage import controls
from automations.model.messaging.places import OPERATOR
from automations.people import sessions
from tests.agent.chat.scripts import drafts
from tests.bot.slack.clicking import cast
from tests.bot.web.visitor import Visitor, serve
from tests.harness import wait_for
from tests.standins.model import Reply, call
from tests.standins.slack import buttons_of, text_of


def until(drawings, words):
    return next(one for one in drawings if words in one)


def test_an_answer_streams_and_a_scheduled_result_arrives_by_itself(daybook, model):
    serve(daybook, "scheduler", "worker")
    daybook.save(schedule={"when": "hourly"}, destinations=["terminal"])
    person = Visitor(daybook).open("/")
    drawings = person.drawings()
    model.script(
        held := Reply("The first half comes early, and all of the rest comes later.", midway="hold"), "Hello!"
    )

    person.post("/chat", text="How does it arrive?")

    assert "later" not in until(drawings, "The first")
    held.release()
    assert "How does it arrive?" in until(
        drawings, "You: How does it arrive? The first half comes early, and all"
    )
    daybook.advance(hours=1)
    assert "Digest" in until(drawings, "Hello!")
    person.open("/account").post("/sessions/end", session=person.input("session").value)
    daybook.run(daybook.service.store.call("LPOP", f"feed:{OPERATOR}/"))
    assert not list(drawings)


def test_a_notebooks_chat_is_apart_takes_its_files_and_knows_where_it_is(daybook, model):
    serve(daybook, "worker")
    person = Visitor(daybook).open("/notebooks")
    person.press("Create", {"files": ("plan.md", b"The launch is in May.")}, notebook="Plans")
    person.follow("Notebooks").follow("Plans").open(person.path.replace("sources", "chat"))
    chat = person.input("chat").value
    model.script(call("search", query="launch"), "In May. [1]", drafts(notebook="here"))

    person.post(
        "/chat/files",
        [("files", ("costs.csv", b"item,eur\nvenue,900\n")), ("files", ("a.exe", b"\0\1"))],
        chat=chat,
    )
    person.post("/chat", text="When is the launch?", chat=chat)
    person.post("/chat", text="Summarise this notebook every weekday at 9", chat=chat)

    assert "The Plans notebook, as a dated note" in person.wait_to_see("waiting for approval").sees
    assert all(words in person.sees for words in ("now has costs.csv", "Could not add a.exe", "In May."))
    assert 'the notebook "Plans"' in model.requests[0].text and "costs.csv" in model.requests[0].text
    person.press("Use as a dataset: costs.csv")
    assert [one.name for one in daybook.call(datasets.listed, OPERATOR)] == ["costs"]
    assert "launch" not in person.open("/").sees


def test_a_members_chat_is_their_own_and_follows_their_access(daybook, slack, team, model):
    serve(daybook, "worker")
    editor, owner = Visitor(daybook, "@editor").open("/"), Visitor(daybook, "@owner").open("/")
    slack.seed(team.editor, team.secret, "The merger is off")
    model.script(drafts(channels=["#secret"]), "A preview of the merger.", "The merger is off.")

    editor.post("/chat", text="Digest #secret every weekday at 9")
    editor.wait_to_see("a direct message to @editor").press("Preview")
    editor.wait_to_see("A preview of the merger").press("Approve")
    daybook.call(controls.run_now, team.editor, "Support digest")

    assert editor.wait_to_see("The merger is off.")
    assert "The merger is off." in text_of(slack.wait_for_post(team.editor, "merger"))
    assert "secret" not in owner.open("/").sees
    assert owner.post("/chat", text="Hello", chat=team.secret)["status"] == 404
    slack.leave(team.editor, team.secret)
    daybook.service.directory.forget()
    assert "merger" not in editor.open("/").sees


def test_slack_offers_a_private_link_from_home_and_from_a_result(daybook, slack, team, model):
    daybook.env["DAYBOOK_PUBLIC_URL"] = public = "https://daybook.example.com"
    _, editor, _ = cast(daybook, slack, team)
    model.script("Hello.")
    daybook.save(destinations=["#general"])
    run = daybook.call(controls.run_now, OPERATOR, "Digest")
    post = slack.wait_for_post(team.general, "Hello.")

    editor.open_home()
    assert f"{public}/enter/" in str(editor.press("Open in browser"))
    assert buttons_of(post) == ["Open in browser"] and "/enter/" not in str([post, editor.home])
    slack.click(team.viewer, post, "Open in browser")
    secret = wait_for(lambda: str(slack.modal(team.viewer)).partition("/enter/")[2][:32])
    link = daybook.call(sessions.unused, secret)
    assert (link.member.id, link.to) == (team.viewer, f"/runs/{run.id}")
