"""A fortnight of a small team's work, made by the running product from scripted words, for looking at the pages."""

import re
from datetime import timedelta
from pathlib import Path

from automations.checks import dataset_admin
from automations.drafts import approval
from automations.drafts.drafting import Proposal
from automations.manage import controls
from automations.model.definition.parsing import read_spec
from tests.agent.chat.scripts import drafts
from tests.harness import wait_for
from tests.standins.model import call

EXAMPLES = Path(__file__).parents[1] / "examples/team"
ZONE = "Europe/Berlin"
REQUEST = "Every Friday at 4pm, post a summary of #incidents in #team"
# What is said in #support, and what the digest makes of it.
DAYS = [
    {
        "Card payments have been failing since 14:05. The gateway's certificate expired.": (
            "Card payments failed from 14:05, because the gateway's certificate expired"
        ),
        "All 58 tickets about declined cards are answered and closed.": "All 58 tickets about it are closed",
        "Can anyone confirm that nobody was charged twice?": "Nobody has confirmed that no one was charged twice",
    },
    {
        "27 tickets now about the missing footer on long PDF invoices. It holds their bank details.": (
            "**27 tickets** report a missing footer on long PDF invoices, which holds the bank details"
        ),
        "Workaround for the footer: split the invoice in two. The fix is planned for 4.2.1.": (
            "The workaround is to split the invoice in two, and the fix is planned for 4.2.1"
        ),
        "Two large customers say their renewal depends on single sign-on. Can we give them a date?": (
            "Two large customers want a date for single sign-on before they renew"
        ),
    },
]
COUNT = "SELECT count(*) FROM suppliers WHERE active AND vat_id IS NULL"
WHO = "SELECT name, country, open_invoices, owed_eur FROM suppliers WHERE active AND vat_id IS NULL"
TRADES = ("Packaging", "Freight", "Print", "Cleaning", "Catering", "Hosting", "Office supplies", "Security")
MISSING = (1, 1, 0, 1, 2, 2, 1, 2, 2, 4, 6)  # suppliers without a VAT ID, day by day


def suppliers(missing):
    rows = (
        f"{TRADES[n % 8]} supplier {n + 1},{('DE', 'FR', 'NL', 'AT')[n % 4]},true,"
        f"{'' if n < missing else f'EU{48_210_000 + n * 37}'},{n * 7 % 5 + 1},{(n * 7_919 + 1_250) % 9_000}.50"
        for n in range(40)
    )
    return "\n".join(["name,country,active,vat_id,open_invoices,owed_eur", *rows]).encode()


def answer(request):
    """As the model: each line cites the marker that the request has before its words."""

    def cited(words):
        markers = re.findall(r"\[s\d+\]", request.text.rpartition(words)[0])
        return markers[-1] if markers else ""

    if REQUEST in request.last:
        fields = {
            "name": "Incident summary",
            "instruction": "Summarise the week's incidents and what is still open.",
        }
        return drafts(**fields, when="Every Friday at 4pm", channels=["#incidents"], post_to=["#team"])
    if "VAT ID" in request.text:
        if request.messages[-1]["role"] != "tool":
            return call("query", reason="See which suppliers they are", sql=WHO)
        detail = "They have open invoices, which cannot be paid until the ID is on file."
        finding = {"title": "Active suppliers cannot be paid", "detail": detail, "evidence": ["E2"]}
        summary = "More active suppliers lack a VAT ID than the two that are allowed."
        return {"verdict": "needs_attention", "summary": summary, "evidence": ["E2"], "findings": [finding]}
    for day in reversed(DAYS):
        if all(said in request.text for said in day):
            first, second, third = (f"- {line}. {cited(said)}" for said, line in day.items())
            return f"### What happened\n{first}\n{second}\n\n### Still open\n{third}"
    return f"Bank reconciliation is at risk until the bank opens its test system. {cited('The bank has not')}"


def fill(daybook, slack, model):
    """Daybook has to be started, with its clock a fortnight back. Returns the id of the team's lead."""
    model.responder = answer
    lead = slack.add_user("team-lead", "admin", tz=ZONE)
    support, finance = (slack.add_user(name, tz=ZONE) for name in ("support-lead", "finance-lead"))
    names = ("team", "support", "finance", "incidents")
    channels = {name: slack.add_channel(name, [lead, support, finance]) for name in names}
    daybook.cli("source", "add", "Plans", EXAMPLES)
    daybook.call(dataset_admin.add, finance, "suppliers.csv", suppliers(0))

    def save(actor, name, when, *, target=None, **fields):
        data = {"name": name, "schedule": {"when": when}, **fields}
        spec = read_spec(data, zone=ZONE, now=daybook.now()).spec
        return daybook.call(approval.submit, actor, Proposal(spec, target=target))

    def reminder(text):
        return {"tasks": [{"instruction": text, "reminder": True}], "destinations": ["#team"]}

    task = {"instruction": "Write a digest: what happened, and what is still open.", "channels": ["#support"]}
    digest = {"tasks": [task | {"save_to": "#support"}], "destinations": ["#team"], "tags": ["support"]}
    first = save(support, "Support digest", "every day at 8:30", **digest)
    save(lead, "Support digest", "every day at 9", target=first.id, **digest)
    rule = {"name": "Suppliers without a VAT ID", "sql": COUNT, "comparison": ">", "limit": 2}
    check = {"goal": "Every active supplier needs a VAT ID.", "rules": [rule], "template": "default"}
    save(
        finance,
        "Supplier VAT IDs",
        "every day at 9",
        check=check,
        destinations=["#finance"],
        tags=["finance"],
    )
    risks = {"instruction": "Say what on the roadmap is at risk.", "notebook": "Plans", "save_to": "Reviews"}
    save(lead, "Roadmap review", "every Monday at 9", tasks=[risks], destinations=["#team"])
    save(lead, "Stand-up reminder", "every weekday at 9", **reminder("Stand-up starts in 15 minutes."))
    save(
        finance, "Close the books", "on the 1st of each month at 10", **reminder("Close last month's books.")
    )
    daybook.call(controls.pause, finance, "Close the books")

    for day, missing in enumerate(MISSING, 1):
        due = daybook.show("Support digest").next_run
        daybook.call(dataset_admin.add, finance, "suppliers.csv", suppliers(missing))
        daybook.move_to(due - timedelta(minutes=30))
        for minutes, said in enumerate(DAYS[day % 2]):
            slack.seed(support, channels["support"], said, at=daybook.now() - timedelta(minutes=60 - minutes))
        daybook.move_to(due)
        for name in ("Support digest", "Supplier VAT IDs"):
            daybook.wait_for_run(name, day, seconds=60)
        wait_for(lambda: all(one.status != "pending" for one in daybook.runs("Support digest")[0].deliveries))
    return lead
