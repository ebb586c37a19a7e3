import hmac
import json
import re
import socket
import subprocess
import sys
import uuid
from pathlib import Path
from urllib.parse import urlencode

import httpx2
import pytest

from automations.model.workspace import webhooks as rules
from automations.runs import backlog, webhooks
from automations.support.errors import Forbidden
from tests.automations.runs.triggers.steps import Sender, hooked, post, save, waiting
from tests.bot.slack.clicking import cast
from tests.harness import wait_for
from tests.journeys.transports import over_http
from tests.standins.slack import text_of

SECRET = re.compile(r"whsec_[A-Za-z0-9+/]{43}=")


def test_a_signature_from_the_standards_own_example_is_accepted():
    signatures = "v1,AAAA v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="
    call = rules.Call("msg_p5jXN8AQM9LWM0D4loKWxJek", "1614265330", signatures, b'{"test": 2432232314}')
    rules.require_signed(call, "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw")
    with pytest.raises(Forbidden):
        rules.require_signed(call, rules.new_secret())


def test_only_a_fresh_signed_call_of_a_fitting_size_is_kept_and_only_once(daybook):
    sender = hooked(daybook, debounce_seconds=600)
    now = daybook.now().timestamp()
    assert sender.url.startswith("http://127.0.0.1:")
    unsigned = post(sender.url, rules.new_secret(), "x", at=now)
    assert unsigned[0] == 401
    assert post(sender.url[:-12] + "0" * 12, sender.secret, "x", at=now) == unsigned
    assert sender.send("x", at=now - 310) == sender.send("x", at=now + 310) == 401
    for name in rules.HEADERS:
        for value in ("", "é", str(int(now) - 100)):
            assert sender.send("x", headers={name: value}) == 401
    assert sender.send(b"x" * (rules.MAX_BODY + 1)) == 413
    assert sender.send(b"\xff\xfe") == 400
    assert waiting(daybook) == 0
    assert [sender.send(b"x" * rules.MAX_BODY, id="same") for _ in range(2)] == [202, 200]
    assert waiting(daybook) == 1


def test_the_secret_is_in_no_export_or_record_and_rotating_it_ends_the_old_one(daybook, redis_server):
    sender = hooked(daybook, debounce_seconds=600)
    assert daybook.cli("webhook", "show", "Digest", "--json")["secret"] == sender.secret
    shown = daybook.cli("export") + daybook.cli("show", "Digest") + daybook.cli("audit")
    stored = b"".join(path.read_bytes() for path in Path(redis_server.url[7:]).parent.rglob("*.aof"))
    assert b"hook:" in stored
    assert sender.secret[6:] not in shown + stored.decode(errors="replace")
    (daybook.folder / "all.json").write_text(daybook.cli("export").replace("Say hello", "Say more"))
    daybook.cli("import", "all.json")
    assert sender.send("after an edit") == 202
    fresh = daybook.cli("webhook", "rotate", "Digest", "--json")["secret"]
    assert sender.send("old") == 401
    sender.secret = fresh
    assert sender.send("new") == 202


def test_no_port_is_opened_without_a_webhook_and_a_taken_one_stops_nothing(daybook, model, caplog):
    model.responder = lambda request: "Hello."
    with socket.create_server(("127.0.0.1", 0)) as holder:
        daybook.env["PORT"] = str(holder.getsockname()[1])
        daybook.save(name="Plain", schedule={"when": "hourly"})
        daybook.start()
        daybook.advance(hours=1)
        daybook.wait_for_run("Plain")
        assert "Cannot serve the pages and webhooks" not in caplog.text
        save(daybook, "webhook")
        wait_for(lambda: "Cannot serve the pages and webhooks" in caplog.text)
        assert not daybook.cli("webhook", "show", "Digest", "--json")["listening"]
    assert Sender(daybook).send("x") == 202


@pytest.mark.parametrize("transport", ["socket", "http"])
def test_the_bot_serves_it_and_the_result_is_posted(daybook, slack, team, model, transport):
    model.responder = lambda request: "Version 4 is out."
    daybook.env["PORT"] = "0"
    if transport == "http":
        over_http(daybook, slack)
    save(daybook, "webhook", team.editor, {"destinations": ["#general"]})
    daybook.start()
    assert Sender(daybook).send('{"version": 4}') == 202
    assert "1 webhook call" in text_of(slack.wait_for_post(team.general, "Version 4 is out."))


def test_only_its_keeper_or_an_owner_sees_the_secret_and_only_in_a_dialog(daybook, slack, team):
    daybook.env |= {"PORT": "0", "DAYBOOK_PUBLIC_URL": "https://daybook.example.com/"}
    saved = save(daybook, "webhook", team.owner)
    owner, editor, _ = cast(daybook, slack, team)
    sender = Sender(daybook)
    editor.visit("Digest")
    assert "Webhook secret" not in editor.buttons
    with pytest.raises(Forbidden):
        daybook.call(webhooks.access, team.editor, "Digest")
    owner.visit("Digest")
    owner.press("Webhook secret")
    assert sender.secret in owner.sees
    assert f"https://daybook.example.com/webhooks/{saved.id}" in owner.sees
    owner.press("Rotate")
    assert SECRET.search(owner.sees)[0] != sender.secret
    assert "whsec_" not in text_of(owner.home)


def test_real_processes_take_the_documented_call_and_keep_it_across_a_kill(daybook, model):
    model.responder = lambda request: "Deployed."
    daybook.env["PORT"] = "0"
    spec = {"name": "Deploys", "trigger": {"on": "webhook", "debounce_seconds": 0}}
    (daybook.folder / "spec.json").write_text(json.dumps(spec | {"tasks": [{"instruction": "Announce it."}]}))
    daybook.cli("import", "spec.json")
    scheduler = daybook.spawn("scheduler")
    wait_for(lambda: daybook.cli("webhook", "show", "Deploys", "--json")["listening"], 60)
    access = daybook.cli("webhook", "show", "Deploys", "--json")
    manual = (Path(__file__).parents[4] / "docs/triggers.md").read_text()
    example = manual.split("```python")[1].split("```")[0]
    env = {"WEBHOOK_URL": access["url"], "WEBHOOK_SECRET": access["secret"]}
    subprocess.run([sys.executable, "-c", example], env=env, check=True)
    scheduler.kill()
    daybook.start()
    assert daybook.wait_for_run("Deploys").output == "Deployed."
    assert "checkout" in model.requests[0].text


def test_githubs_own_signature_is_accepted_once_for_each_body(daybook):
    signature = (
        "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"  # its manual's example
    )
    example = rules.GitHubCall("1", "push", signature, b"Hello, World!")
    rules.require_signed_by_github(example, "It's a Secret to Everybody")
    sender = hooked(daybook, debounce_seconds=600)

    def send(body, event="pull_request", secret=sender.secret):
        signed = "sha256=" + hmac.digest(secret.encode(), body.encode(), "sha256").hex()
        headers = {
            "X-Hub-Signature-256": signed,
            "X-GitHub-Event": event,
            "X-GitHub-Delivery": str(uuid.uuid4()),
        }
        return httpx2.post(sender.url, content=body, headers=headers, trust_env=False).status_code

    opened = json.dumps({"title": "Fix 1+1", "url": "https://api.github.com/repos/a/b/pulls/1"})
    assert [send('{"zen": "Hi"}', "ping"), send(opened, secret="wrong"), send("not JSON")] == [200, 401, 400]
    form = urlencode({"payload": opened})
    assert [send(form), send(form), send(json.dumps({"commits": "x" * 200_000}), "push")] == [202, 200, 202]
    small, large = daybook.call(backlog.between, daybook.show().id, 0, -1)
    assert small.text == 'GitHub event: pull_request\n{"title": "Fix 1+1"}'
    assert large.text.endswith("more characters were left out.)")
