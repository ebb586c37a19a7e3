"""Reports: a task whose material is the rows of its queries."""

import json

import pypdfium2
import pytest

from automations.checks import dataset_admin
from automations.manage import controls
from automations.model.messaging.places import OPERATOR
from automations.support.errors import Invalid
from tests.bot.slack.clicking import cast
from tests.bot.web.visitor import Visitor, serve
from tests.harness import wait_for
from tests.standins.model import call
from tests.standins.slack import text_of

BY_COUNTRY = {
    "name": "Sales",
    "sql": "SELECT country, sum(amount) AS revenue FROM orders GROUP BY 1 ORDER BY 2 DESC",
}
BY_MONTH = {
    "name": "Months",
    "sql": "SELECT strftime(day, '%Y-%m') AS month, count(*) AS n FROM orders GROUP BY 1 ORDER BY 1",
}
ORDERS = "day,country,amount\n2024-01-05,Germany,1000.10\n2024-02-05,Germany,200.20\n2024-02-06,=Peru|*,50\n"


@pytest.fixture
def orders(daybook, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (folder := tmp_path / "orders").mkdir()
    (folder / "all.csv").write_text(ORDERS)
    daybook.call(dataset_admin.follow, OPERATOR, str(folder))
    daybook.start("worker")
    return folder / "all.csv"


def run(daybook):
    count = len(daybook.runs()) + 1
    daybook.call(controls.run_now, OPERATOR, "Digest")
    return daybook.wait_for_run(count=count, seconds=60)


def test_a_table_needs_no_model_and_gives_the_change_in_data_that_is_fresh(daybook, model, orders):
    daybook.save(tasks=[{"queries": [BY_COUNTRY | {"units": {"revenue": "€"}}]}])

    first = run(daybook)
    orders.write_text("day,country,amount\n2024-03-01,Germany,1500.30\n2024-03-01,Chad,5\n")
    second = run(daybook)
    orders.write_text('day,country,amount\n"')
    third = run(daybook)

    assert "| Germany | €1,200.30 |\n| =Peru\\|\\* | €50.00 |" in first.output
    assert "| Germany | €1,500.30 | +€300.00 (+25.0%) |\n| Chad | €5.00 | new |" in second.output.replace(
        "\\", ""
    )
    assert "No longer listed: =Peru" in second.output
    assert (first.credits, model.requests, first.results[0].remarks) == (0, [], ())
    assert "its newest row is from" in first.output
    assert third.output is None and "could not be refreshed" in str(third.tasks[0].attempts[0].error)


def test_charts_a_csv_and_a_pdf_are_attached(daybook, orders):
    queries = [BY_COUNTRY | {"show": "bar"}, BY_MONTH | {"show": "line"}]
    daybook.save(tasks=[{"queries": queries, "attach_csv": True, "attach_pdf": True}])

    done = run(daybook)

    assert done.status == "succeeded", done.reason
    pdf, bar, csv, line, _ = (daybook.run(daybook.service.files.get(file.key)) for file in done.files)
    text = pypdfium2.PdfDocument(pdf)[0].get_textpage().get_text_range()
    assert "1,200.30" in text and "Feb 2024" in text and "+1 (+100.0%)" in text
    assert bar[:4] == line[:4] == b"\x89PNG"
    assert csv.decode("utf-8-sig").splitlines() == ["country,revenue", "Germany,1200.3", "'=Peru|*,50"]


def test_a_figure_that_no_query_gave_is_sent_back_and_then_marked(daybook, model, orders):
    daybook.save(tasks=[{"instruction": "Comment on sales.", "queries": [BY_COUNTRY]}])
    right, wrong = "Germany sold 1,200.30, which is 96% of 1,250.30 [s1].", "Germany sold 1,900 [s1]."
    model.script(wrong, right, wrong, wrong)

    mended, stubborn = run(daybook), run(daybook)

    assert "Germany | 1,200.30" in model.requests[0].last and "1,900" in model.requests[1].last
    assert (mended.status, mended.output[:21]) == ("succeeded", right[:21])
    assert stubborn.status == "needs_attention" and "1,900 _(not in the data)_" in stubborn.output


def test_what_a_run_could_not_do_is_refused_before_saving(daybook, orders):
    for task, cause in (
        ({"queries": [{"name": "A", "sql": "SELECT profit FROM orders"}]}, "profit"),
        ({"queries": [{"name": "A", "sql": "DELETE FROM orders"}]}, "Only one SELECT"),
        ({"queries": [{"name": "A", "sql": "SELECT count(*) FROM orders", "show": "bar"}]}, "A chart takes"),
        ({"queries": [BY_COUNTRY | {"units": ["sales: $"]}]}, "no column of numbers"),
        ({"instruction": "Write.", "attach_pdf": True}, "give the task one"),
        ({"queries": [BY_COUNTRY], "notebook": "Plans"}, "with no model"),
    ):
        with pytest.raises(Invalid, match=cause):
            daybook.save(tasks=[task])


def test_a_spec_is_tested_from_the_command_line_with_no_worker_and_nothing_is_saved(daybook, orders):
    daybook.stop()
    spec = json.dumps({"name": "Sales", "tasks": [{"queries": [BY_COUNTRY]}]})

    assert "| Germany | 1,200.30 |" in daybook.cli("test", "-", "--json", input=spec)["output"]
    assert daybook.cli("list", "--json") == []


def test_a_query_is_edited_in_slacks_form(daybook, slack, team, orders):
    daybook.stop()
    _, editor, _ = cast(daybook, slack, team, "bot")
    daybook.save(team.editor, tasks=[{"queries": [BY_COUNTRY]}])
    editor.open_home()
    editor.press("Open", beside="Digest")
    editor.press("Edit")
    editor.press("Add a query")

    assert "profit" in editor.submit({"Query name": "Months", "SQL": "SELECT profit FROM orders"})["SQL"]
    editor.save({"SQL": BY_MONTH["sql"], "Post its rows as": "A line chart"})
    assert [(one.name, one.show) for one in daybook.show().spec.tasks[0].queries] == [
        ("Sales", None),
        ("Months", "line"),
    ]


def test_a_chart_that_will_not_be_made_is_refused_unless_the_spec_may_be_an_old_one(
    daybook, slack, team, orders
):
    _, editor, _ = cast(daybook, slack, team, "bot")
    old = {"instruction": "Sum up the week as PDF."}

    def imported(task):
        return daybook.invoke("import", "-", input=json.dumps({"name": "Digest", "tasks": [task]}))

    refused, warned = imported({**old, "queries": [BY_MONTH]}), imported(old)
    assert refused.exit_code and not warned.exit_code
    assert all('"as PDF", which a run would not do' in one.stderr for one in (refused, warned))

    editor.open_home()
    editor.press("Open", beside="Digest")
    editor.press("Edit")
    errors = editor.submit({"Instruction": "Sum up the week, with a bar chart."})
    assert '"with a bar chart", which a run would not do' in errors["Instruction"]
    editor.save({"Instruction": "Sum up the month as PDF."})
    wait_for(lambda: '"as PDF", which a run would not do' in text_of(slack.home(team.editor)))


def test_a_question_is_answered_with_its_sql_and_can_then_be_scheduled(daybook, slack, team, model, orders):
    daybook.start("bot")
    dm, sql = slack.dm(team.editor), "SELECT count(*) AS orders FROM orders"
    model.script(call("data", search="amounts"), call("query", sql=sql), "There were 41.", "There were 3.")
    slack.say(team.editor, dm, "how many orders?")
    answer = text_of(slack.wait_for_post(dm, "There were"))

    assert all(words in answer for words in ("There were 3.", sql, "on a schedule"))
    assert '"amount" DECIMAL' in model.requests[1].last and "41" in model.requests[3].last

    when, queries = "every Monday at 9", [{"name": "Orders", "sql": sql}]
    model.script(call("draft", name="Orders", when=when, instruction="Post a pie chart.", queries=queries))
    model.script(call("draft", name="Orders", when=when, queries=queries))
    slack.say(team.editor, dm, "post this every Monday at 9")
    card = text_of(slack.wait_for_post(dm, "Numbers only"))

    assert sql in card and sql in str(model.requests[4].body) and "would not do" in model.requests[5].last


def test_a_folder_is_followed_and_a_report_is_made_in_the_browser(daybook, orders):
    serve(daybook)
    person = Visitor(daybook).open("/data")
    person.press("Follow", location=str(orders.parent))
    assert "No table matches" in person.open("/data?words=refunds").sees

    person.open("/automations/new").enter(name="Digest").press("Add a query")
    person.enter(tasks__0__queries__0__name="Sales", tasks__0__queries__0__sql=BY_COUNTRY["sql"]).press(
        "Save"
    )

    assert "1,200.30" in person.open(f"/runs/{run(daybook).id}").sees


def test_slack_gets_a_table_with_its_figures_on_the_right_and_the_chart(daybook, slack, team, orders):
    daybook.start("bot")
    daybook.save(team.editor, tasks=[{"queries": [BY_COUNTRY | {"show": "bar"}]}], destinations=["#general"])

    run(daybook)

    post = slack.wait_for_post(team.general, "1,200.30")
    (table,) = (block for block in post["blocks"] if block["type"] == "table")
    assert [one.get("align") for one in table["column_settings"]] == [None, "right"]
    wait_for(lambda: any(reply.get("files") for reply in slack.replies(post)))


def test_a_check_gives_no_verdict_on_data_that_could_not_be_refreshed(daybook, orders):
    rule = {
        "name": "Large",
        "sql": "SELECT count(*) FROM orders WHERE amount > 9999",
        "comparison": ">",
        "limit": 0,
    }
    spec = json.dumps({"name": "Large", "check": {"goal": "None is large.", "rules": [rule]}})
    orders.unlink()

    assert "could not be refreshed" in daybook.cli("test", "-", "--json", input=spec)["status"]


def test_a_shared_spreadsheet_becomes_a_weekly_chart_and_each_step_says_what_it_takes(
    daybook, slack, team, model
):
    daybook.start()
    queries = [BY_COUNTRY | {"show": "bar"}]
    model.script("Press the button.", call("draft", name="Digest", when="every Monday at 9", queries=queries))
    file = slack.add_file(team.editor, "orders.csv", ORDERS.encode())

    slack.say(team.editor, team.editor, "post these numbers every Monday as a chart", files=[file])
    slack.wait_for_post(team.editor, "Press the button")
    slack.click(team.editor, slack.wait_for_post(team.editor, "Use as a"), "Use as a dataset: orders.csv")
    wait_for(lambda: slack.ephemerals(team.editor), 30)
    slack.say(team.editor, team.editor, "carry on")
    slack.click(team.editor, slack.wait_for_post(team.editor, "is an uploaded file"), "Approve")
    slack.wait_for_post(team.editor, "Approved by")
    run(daybook)

    assert "presses Use as a dataset" in model.requests[0].text
    post = text_of(slack.wait_for_post(team.editor, "Digest — "))
    assert "In the thread: Sales-" in post and "Read orders as of " in post
