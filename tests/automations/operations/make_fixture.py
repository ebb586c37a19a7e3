"""Makes `format-N.zip`: a backup of a small workspace that holds every kind of record.

    python -m tests.operations.make_fixture

Make it once for each format, when the format is released. Later releases have to open it as it is.
"""

import json
import pkgutil
import sys
from importlib import import_module
from pathlib import Path

import redis

import automations
from automations.checks import templates
from automations.checks.reports.rendering import default_template
from automations.model.messaging.places import OPERATOR, Place
from automations.notebooks import mirroring, old_notes
from automations.operations import backups
from automations.runs import archive, history, triggering, webhooks
from automations.store.layout import FORMAT
from automations.support.values import Record
from benchmarks.workspace import using, workspace
from tests.agent.chat.scripts import drafts
from tests.agent.task.test_connectors import ask_to_close
from tests.automations.checks.suppliers import Suppliers, answer
from tests.automations.notebooks.test_mirror import Canvases
from tests.automations.runs import steps
from tests.automations.runs.triggers.steps import add_document, save
from tests.bot.slack.scene import card_in
from tests.harness import wait_for
from tests.standins.model import Model
from tests.standins.tracker import Tracker

SECRET_KEY = "the key of the fixture, which guards nothing"
ON_A_DEVICE = "automations.device.records"  # its records are in each person's own SQLite file


def record_kinds():
    for module in pkgutil.walk_packages(automations.__path__, "automations."):
        import_module(module.name)
    kinds = [kind for kind in Record.__subclasses__() if kind.__module__.startswith("automations.")]
    return {kind.stored_as: kind for kind in kinds if kind.__module__ != ON_A_DEVICE}


def fill(daybook, slack, model, tracker):
    sam, kim = slack.add_user("sam", "admin"), slack.add_user("kim")
    general, support = (slack.add_channel(name, [sam, kim]) for name in ("general", "support"))
    Canvases(slack.api)

    daybook.save(name="Greeting", tasks=[steps.NOTED], tags=["daily"])
    daybook.advance(days=-60)
    steps.carry_out(daybook, steps.run_now(daybook, "Greeting"), steps.done("The walrus arrived."))
    daybook.advance(days=60)
    daybook.call(old_notes.move_old)
    daybook.start("bot", "worker")

    daybook.cli("role", "set", kim, "viewer")
    daybook.cli("workspace", "pause")
    daybook.cli("workspace", "resume")
    daybook.cli("key", "create", "--scope", "read", "--label", "Reader")
    daybook.cli("connector", "add", "Tracker", tracker.url, "--token", tracker.token)
    ask_to_close(daybook, OPERATOR, Place(kind="terminal"))
    daybook.call(mirroring.switch, sam, "#general", on=True)

    slack.seed(kim, support, "The printer is down", at=daybook.now().timestamp() - 60)
    model.script(drafts(when="every weekday at 9", channels=["#support"]), "The printer is down [1].")
    slack.say(sam, general, f"<@{slack.bot}> every weekday at 9, post a digest of <#{support}> here")
    slack.click(sam, card_in(slack, general), "Approve")
    wait_for(lambda: len(daybook.cli("list", "--json")) == 2)
    steps.ran(daybook, "Support digest")
    wait_for(lambda: daybook.runs("Support digest")[0].deliveries[0].status == "sent")

    model.responder = lambda _: "A launch."
    save(daybook, "document", spec={"name": "Intake"}, notebook="Inbox")
    add_document(daybook, "plan.md", "The launch moves to Lisbon.")
    daybook.wait_for_run("Intake")
    save(daybook, "webhook", spec={"name": "Deploys"})
    daybook.call(webhooks.access, OPERATOR, "Deploys")

    model.responder = lambda _: answer()
    suppliers = Suppliers(daybook)
    suppliers.missing(0)
    daybook.call(templates.add, OPERATOR, "house", default_template().encode())
    suppliers.save(check={"template": "house"}, schedule={"when": "daily at 8"})
    history.RUNS_KEPT = 1  # so that the first report moves to the file store
    suppliers.run(0)
    suppliers.missing(3)
    steps.ran(daybook, "VAT")
    daybook.call(archive.move)

    model.script(drafts(name="Waiting", when="every Friday at 16:00"))
    slack.say(sam, support, f"<@{slack.bot}> every Friday at 16:00, post an update here")
    card = card_in(slack, support)
    daybook.stop()
    daybook.start("bot")  # with no worker, what follows stays in the queues
    slack.click(sam, card, "Preview")
    add_document(daybook, "later.md", "The heron is treasurer.")
    daybook.advance(minutes=5)
    daybook.call(triggering.attend, daybook.show("Intake").id)
    steps.fire(daybook, "Support digest")


def main():
    path = Path(__file__).with_name(f"format-{FORMAT}.zip")
    if path.exists():
        sys.exit(f"{path.name} exists, and stands for data that people already have.")
    settings = {"DAYBOOK_SECRET_KEY": SECRET_KEY, "DAYBOOK_EMBEDDINGS": "off", "PORT": "0"}
    with Model() as model, Tracker() as tracker, workspace(using(model) | settings) as (daybook, slack):
        fill(daybook, slack, model, tracker)
        client = redis.Redis.from_url(daybook.env["REDIS_URL"])
        wait_for(lambda: client.keys("daybook:trial:*"))
        if missing := [name for name in record_kinds() if not client.keys(f"daybook:{name}:*")]:
            sys.exit(f"The workspace has no record of these kinds: {', '.join(missing)}.")
        daybook.offset *= 0
        print(json.dumps(daybook.call(backups.back_up, path).manifest.model_dump(mode="json")))


if __name__ == "__main__":
    main()
