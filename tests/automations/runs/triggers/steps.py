"""Setting triggers off, as people and other systems do."""

import base64
import hmac
import json
import urllib.error
import urllib.request
from itertools import count

from automations.runs import backlog, triggering, webhooks
from automations.store import layout
from tests.harness import wait_for

_ids = count()


def save(daybook, on, actor="operator", spec=None, **trigger):
    return daybook.save(actor, trigger={"on": on, "debounce_seconds": 0, **trigger}, **spec or {})


def waiting(daybook, name="Digest"):
    return daybook.call(backlog.size, daybook.show(name).id)


def given_up(daybook):
    """The calls that the operator has been told were not handled."""
    entries = daybook.run(layout.INBOX.entries(daybook.service.store))
    cards = [json.loads(raw)["card"] for _, raw in entries]
    return [card["rows"][1]["text"] for card in cards if card["status"].startswith("Not handled")]


def runs_after_a_look(daybook, name="Digest"):
    """Its runs, once a worker has certainly considered its backlog."""
    daybook.call(triggering.attend, daybook.show(name).id)
    return daybook.runs(name)


def add_document(daybook, name, text, notebook="Inbox"):
    path = daybook.folder / name
    path.write_text(text)
    daybook.cli("source", "add", notebook, path)


def react(slack, user, message, emoji):
    item = {"type": "message", "channel": message["channel"], "ts": message["ts"]}
    event = {"type": "reaction_added", "user": user, "reaction": emoji, "item": item}
    assert slack.emit(event | {"item_user": message["user"]}).ok


def post(url, secret, body, *, at, id=None, headers=None):
    """The status and the answer."""
    body, id = body if isinstance(body, bytes) else body.encode(), id or f"call-{next(_ids)}"
    key = base64.b64decode(secret.removeprefix("whsec_"))
    digest = hmac.digest(key, f"{id}.{int(at)}.".encode() + body, "sha256")
    signed = {
        "webhook-id": id,
        "webhook-timestamp": str(int(at)),
        "webhook-signature": "v1," + base64.b64encode(digest).decode(),
    }
    request = urllib.request.Request(url, body, signed | (headers or {}))
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=15) as answer:
            return answer.status, json.load(answer)
    except urllib.error.HTTPError as error:
        with error:
            return error.code, json.load(error)


class Sender:
    """A system that has been given an automation's address and secret."""

    def __init__(self, daybook, name="Digest"):
        self.daybook = daybook
        wait_for(lambda: daybook.run(layout.WEBHOOK_ADDRESS.get(daybook.service.store)))
        access = daybook.call(webhooks.access, "operator", name)
        self.url, self.secret = access.url, access.secret

    def send(self, body, **options):
        return post(self.url, self.secret, body, **{"at": self.daybook.now().timestamp(), **options})[0]


def hooked(daybook, spec=None, **trigger):
    daybook.env["PORT"] = "0"
    save(daybook, "webhook", spec=spec, **trigger)
    daybook.start()
    return Sender(daybook)
