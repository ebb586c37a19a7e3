import pytest

from automations.model.execution.results import File
from automations.model.messaging.card import Card
from automations.model.messaging.deliveries import Delivery
from automations.model.messaging.places import Place
from bot.email.messenger import MAX_ATTACHED
from tests.bot.cli.specs import refusal
from tests.bot.email.mailserver import MailServer
from tests.standins.model import Reply, error

pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data", "ignore:Requiring AUTH")


@pytest.fixture
def mail(request, daybook, team, tmp_path):
    server = MailServer(tmp_path, getattr(request, "param", "starttls"))
    server.start()
    daybook.env["SMTP_URL"] = server.url()
    yield server
    server.stop()


def run(daybook, team, **fields):
    daybook.save(team.editor, email_result=True, **fields)
    return daybook.cli("run", "Digest", "--wait", "--json")


def send(daybook, team, card):
    place = Place(kind="email", id=team.editor)
    daybook.run(
        daybook.service.messengers["email"].send(
            Delivery(id="1", place=place, card=card, created_at=daybook.now())
        )
    )


def body(message, kind="plain"):
    return message.get_body((kind,)).get_content()


@pytest.mark.parametrize("mail", ["starttls", "implicit"], indirect=True)
def test_the_creator_gets_the_result_as_text_and_html(daybook, model, team, mail):
    model.script("Sales are **up**, café too.")

    done = run(daybook, team)

    (message,) = mail.messages
    assert mail.recipients == [["editor@example.com"]]
    assert message["From"] == "Daybook <day+book@example.com>"
    assert message["Subject"] == f"Digest — {done['due'][:10]}"
    assert "Sales are **up**, café too." in body(message)
    assert "<strong>up</strong>" in body(message, "html")
    assert done["deliveries"][0]["status"] == "sent"


@pytest.mark.parametrize(
    ("reply", "ending"),
    [
        (error("bad_key"), "Failed"),
        (Reply("The result.", hold=True), "Timed out"),
        (Reply("The result.", finish_reason="length"), "Needs attention"),
    ],
)
def test_a_bad_ending_gets_a_short_email_with_the_reason(daybook, model, team, mail, reply, ending):
    model.script(reply)

    done = run(daybook, team, timeout_seconds=1 if reply.hold else 60, max_retries=0)

    (message,) = mail.messages
    assert ending in message["Subject"]
    assert done["reason"] in body(message) and "The result." not in body(message)


def test_a_cancelled_run_sends_nothing(daybook, team, mail):
    daybook.save(team.editor, email_result=True)
    started = daybook.cli("run", "Digest", "--json")

    assert daybook.cli("cancel", started["id"], "--json")["deliveries"] == []


@pytest.mark.parametrize("loss", ["channel", "role"])
def test_nothing_goes_to_a_creator_who_may_no_longer_see_it(daybook, model, slack, team, mail, loss):
    slack.seed(team.editor, team.secret, "The plan is secret.")
    daybook.save(team.editor, email_result=True, tasks=[{"instruction": "Sum up.", "channels": ["#secret"]}])
    daybook.cli("take-over", "Digest")
    model.responder = lambda request: "A secret."
    if loss == "channel":
        slack.leave(team.editor, team.secret)
    else:
        daybook.cli("role", "set", "editor", "none")

    done = daybook.cli("run", "Digest", "--wait", "--json")

    assert (done["status"], done["deliveries"][0]["status"]) == ("succeeded", "not_delivered")
    assert mail.messages == []


def test_a_card_cannot_add_headers_tags_or_remote_images(daybook, team, mail):
    title = "<i>\r\nBcc: a@example.com =?utf-8?q?=0D=0ABcc=3A_b@example.com?="
    markdown = '<img src="http://localhost/a"> ![b](http://localhost/b) [c](javascript:alert(1))'

    send(daybook, team, Card(title=title, markdown=markdown))

    (message,) = mail.messages
    assert mail.recipients == [["editor@example.com"]] and "Bcc" not in message
    assert not any(tag in body(message, "html") for tag in ("<img", "<i>", 'href="javascript'))


def test_files_are_attached_and_those_that_cannot_be_are_named(daybook, team, mail):
    daybook.run(daybook.service.files.put("a", b"\x89PNG"))
    files = [
        File(name="chart\né.png", key="a", media_type="image/png", size=4),
        File(name="huge.pdf", key="b", media_type="application/pdf", size=MAX_ATTACHED),
        File(name="gone.csv", key="c", media_type="text/csv", size=1),
    ]

    send(daybook, team, Card(title="Files", files=tuple(files)))

    (attached,) = mail.messages[0].iter_attachments()
    assert (attached.get_filename(), attached.get_content()) == ("chart é.png", b"\x89PNG")
    assert "huge.pdf is too large" in body(mail.messages[0]) and "gone.csv" in body(mail.messages[0])


@pytest.mark.parametrize(
    ("mail", "options", "cause"),
    [
        ("none", {}, "needs TLS"),
        ("starttls", {"trusted": False}, "no trusted certificate"),
        ("implicit", {"trusted": False}, "no trusted certificate"),
        ("starttls", {"password": "wrong"}, "refused the login"),
    ],
    indirect=["mail"],
)
def test_nothing_is_sent_without_verified_tls_and_a_login(daybook, model, team, mail, options, cause):
    daybook.env["SMTP_URL"] = mail.url(**options)
    model.script("Hello.")

    (delivery,) = run(daybook, team)["deliveries"]

    assert delivery["status"] == "not_delivered" and cause in delivery["reason"]
    assert mail.messages == []
    assert bool(mail.logins) == ("password" in options)


@pytest.mark.parametrize(("reply", "copies"), [("451 Try later", 1), ("hang up", 2)])
def test_a_passing_failure_is_retried_with_the_same_message_id(daybook, model, team, mail, reply, copies):
    mail.replies.append(reply)
    model.script("Hello.")

    (delivery,) = run(daybook, team)["deliveries"]

    assert (delivery["status"], len(mail.messages), len(model.requests)) == ("sent", copies, 1)
    assert len({message["Message-ID"] for message in mail.messages}) == 1


def test_a_final_refusal_is_recorded_and_not_retried(daybook, model, team, mail):
    mail.replies.append("550 No such user")
    model.script("Hello.")

    (delivery,) = run(daybook, team)["deliveries"]

    assert delivery["status"] == "not_delivered" and "550 No such user" in delivery["reason"]


@pytest.mark.parametrize(
    "url",
    [
        "http://bot:hunter2@127.0.0.1",
        "smtp://bot:hunter2@127.0.0.1",
        "smtp://bot:hunter2/x@127.0.0.1?from=a@example.com",
        "smtp://bot:hunter2@127.0.0.1?from=a@example.com&tls=off",
        "smtp://bot:hunter2@127.0.0.1?from=a@example.com%0ABcc:b@example.com",
    ],
)
def test_a_wrong_url_is_explained_without_its_password(daybook, url):
    daybook.env["SMTP_URL"] = url

    message = refusal(daybook, "list")

    assert "SMTP_URL" in message and "hunter2" not in message
