import base64

from automations.checks import reporting, templates
from automations.checks.reports.rendering import default_template
from automations.model.messaging.places import OPERATOR
from automations.runs import items
from tests.automations.checks.suppliers import RULE, Suppliers, answer, query
from tests.bot.mcp.client import text_of


def pdf_in(result):
    return next(
        (base64.b64decode(one.resource.blob) for one in result.content if one.type == "resource"), None
    )


def test_a_check_made_with_a_template_gives_its_findings_evidence_and_pdf(
    daybook, model, served, read, write
):
    suppliers = Suppliers(daybook)
    suppliers.missing(12)
    daybook.call(templates.add, OPERATOR, "ours", default_template().encode())
    daybook.start("worker")
    model.script(query(), answer())
    spec = {"name": "VAT", "check": {"goal": "Suppliers need a VAT ID.", "rules": [RULE]}}

    assert "no report template" in served.refusal(write, "create_automation", spec=spec, template="theirs")
    served.call(write, "create_automation", spec=spec, template="default")
    changed = served.call(write, "update_automation", automation="VAT", template="ours")["automation"]
    id = suppliers.run().id
    daybook.call(items.acknowledge, OPERATOR, id)
    result = served.result(read, "get_automation_run", run=id)

    run = result.structured_content
    (finding,) = run["findings"]
    assert changed["spec"]["check"]["template"] == "ours" and changed["kind"] == "check"
    assert (run["verdict"], finding["acknowledged_by"]["id"]) == ("needs_attention", OPERATOR)
    steps = {step["id"]: step for step in run["evidence"]}
    assert steps[finding["evidence"][0]]["rows"] == [[12]] and len(steps["E2"]["rows"]) == 10
    assert pdf_in(result).startswith(b"%PDF") and daybook.runs("VAT")[0].pdf is None
    first = served.call(read, "get_automation_run_evidence", run=id, step="E2", limit=10)
    rest = served.call(read, "get_automation_run_evidence", run=id, step="E2", cursor=first["next_cursor"])
    assert (len({name for (name,) in first["rows"] + rest["rows"]}), rest["next_cursor"]) == (12, None)

    daybook.call(templates.remove, OPERATOR, "ours")
    lacking = served.result(read, "get_automation_run", run=id)
    assert not lacking.is_error and "The PDF is left out" in text_of(lacking)

    daybook.call(templates.add, OPERATOR, "ours", default_template().encode())
    kept = daybook.call(reporting.render, OPERATOR, id).pdf.files[0]
    daybook.advance(days=8)
    later = served.result(read, "get_automation_run", run=id)
    assert pdf_in(later) == daybook.run(daybook.service.files.get(kept.key))
    assert all(
        "expired" in step["error"] and not step["rows"] for step in later.structured_content["evidence"]
    )
    assert pdf_in(served.result(read, "get_automation_run", run=id, include_pdf=False)) is None
