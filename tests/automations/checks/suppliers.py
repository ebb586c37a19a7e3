"""A dataset whose number of suppliers without a VAT ID a test can set, and a check that allows two."""

from automations.checks import dataset_admin
from automations.drafts import approval, drafting
from automations.drafts.cards import draft_card
from automations.drafts.drafting import Proposal
from automations.manage import controls
from automations.model.definition.parsing import read_spec
from automations.model.messaging.places import OPERATOR, privately
from tests.harness import wait_for
from tests.standins.model import call

COUNT = "SELECT count(*) FROM suppliers WHERE vat IS NULL"
NAMES = "SELECT name FROM suppliers WHERE vat IS NULL ORDER BY name"
RULE = {"name": "No VAT ID", "sql": COUNT, "comparison": ">", "limit": 2}


def csv(missing):
    return ("name,vat\nAcme,DE1\nBolt,DE2\n" + "".join(f"=Gap {n},\n" for n in range(missing))).encode()


def query(sql=NAMES):
    return call("query", reason="See who they are", sql=sql)


def answer(verdict="needs_attention", *titles, cites="E1", **more):
    findings = [{"title": title, "detail": "Seen.", "evidence": [cites]} for title in titles]
    return {"verdict": verdict, "summary": "So it is.", "evidence": [cites], "findings": findings, **more}


def card_rows(daybook, **check):
    spec = read_spec({"name": "VAT", "check": {"goal": "-", **check}}, zone="UTC", now=daybook.now()).spec
    draft = daybook.call(drafting.compose, OPERATOR, Proposal(spec), privately(OPERATOR))
    return {row.label: row.text for row in draft_card(draft, daybook.now()).rows}


class Suppliers:
    def __init__(self, daybook):
        self.daybook, self.count = daybook, 0

    def missing(self, number, actor=OPERATOR, **options):
        self.daybook.call(dataset_admin.add, actor, "suppliers.csv", csv(number), **options)

    def save(self, actor=OPERATOR, check=None, **fields):
        body = {"goal": "Suppliers need a VAT ID.", "rules": [RULE], **(check or {})}
        spec = read_spec({"name": "VAT", "check": body, **fields}, zone="UTC", now=self.daybook.now()).spec
        return self.daybook.call(approval.submit, actor, Proposal(spec))

    def run(self, missing=None):
        if missing is not None:
            self.missing(missing)
        self.daybook.call(controls.run_now, OPERATOR, "VAT")
        return self._ended()

    def fire(self, missing=None):
        """Its next scheduled run, once whatever it posts has been sent."""
        if missing is not None:
            self.missing(missing)
        self.daybook.move_to(self.daybook.show("VAT").next_run)
        self._ended()
        wait_for(lambda: all(one.status != "pending" for one in self.daybook.runs("VAT")[0].deliveries))
        return self.daybook.runs("VAT")[0]

    def _ended(self):
        self.count += 1
        return self.daybook.wait_for_run("VAT", self.count, seconds=40)
