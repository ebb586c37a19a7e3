"""The made-up reports that a new template has to render."""

from datetime import datetime, timedelta

from automations.checks.reports.report import Point, PrintedFinding, Report, Step, Trend
from automations.model.checks.report import Threshold

_MARKDOWN = """\
## What changed

Three suppliers were added **without a VAT ID** since the last run, all through the `import` form.

| Country | Suppliers | Share |
|---|--:|--:|
| Germany | 5 | 71% |
| Japan | 2 | 29% |

1. Ask the *newest* suppliers for their IDs.
2. Make the field required: see [the form's settings](https://example.com/forms).

> Invoices from these suppliers cannot be booked until then.
"""


def trial_reports(now: datetime) -> tuple[Report, Report]:
    """One with only what every report has, and one with every part."""
    bare = Report(name="Suppliers without a VAT ID", date=now, verdict="healthy", summary="None are missing.")
    values = (2, 3, 3, 2, 4, None, 3, 4, 6, 5, 4, 4, 6, 7)
    points = tuple(Point(at=now - timedelta(days=len(values) - 1 - i), value=v) for i, v in enumerate(values))
    missing = "FROM suppliers\nWHERE active AND vat_id IS NULL"
    full = bare.but(
        verdict="needs_attention",
        summary="7 active suppliers have no VAT ID, which is more than the 5 allowed.",
        findings=(
            PrintedFinding(
                title="Three new suppliers have no VAT ID", detail="All were imported.", evidence=("E1", "E2")
            ),
            PrintedFinding(title="Four older ones still have none", state="open", evidence=("E2",)),
            PrintedFinding(
                title="Two suppliers shared one ID", detail="They have been merged.", state="resolved"
            ),
        ),
        markdown=_MARKDOWN,
        trail=(
            Step(
                id="E1",
                reason="Count them",
                sql=f"SELECT count(*) AS n {missing}",
                columns=("n",),
                rows=((7,),),
            ),
            Step(
                id="E2",
                reason="See who they are",
                sql=f"SELECT name, added, spent {missing}",
                columns=("name", "added", "spent"),
                rows=(("Beispiel GmbH", "2026-03-02", 1250.5), ("見本商事", "2026-03-04", None)),
                row_count=7,
            ),
            Step(
                id="E3",
                reason="Find who added them",
                sql="SELECT author FROM suppliers",
                note="No such column.",
            ),
        ),
        trends=(Trend(name="Without a VAT ID", points=points, threshold=Threshold(comparison=">", limit=5)),),
    )
    return bare, full
