import io
from datetime import UTC, datetime, timedelta

import pypdfium2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from automations.checks import templates
from automations.checks.reports import charts, rendering
from automations.checks.reports.report import Point, PrintedFinding, Step, Trend
from automations.checks.reports.trial import trial_reports
from automations.model.checks.report import Threshold
from automations.support.errors import Failure, Forbidden

NOW = datetime(2026, 3, 5, 8, tzinfo=UTC)
BARE, FULL = trial_reports(NOW)


def text_of(pdf):
    with pypdfium2.PdfDocument(pdf) as document:
        return "\n".join(page.get_textpage().get_text_bounded() for page in document).replace("\u200b", "")


async def test_every_part_of_a_report_is_in_the_pdf_with_a_picture_of_each_page():
    rendered = await rendering.render(FULL)
    text = text_of(rendered.pdf)
    parts = (
        "5 March 2026",
        FULL.summary,
        "Still open",
        "Germany",
        "SELECT count(*)",
        "2 of 7 rows",
        "above 5",
    )
    assert [part for part in parts if part not in text] == []
    assert "**" not in text
    assert [Image.open(io.BytesIO(page)).format for page in rendered.pages] == ["PNG"] * 2


async def test_text_stays_text_and_no_character_goes_missing_silently():
    markup = '#panic("x") $y$ ] @z *w'
    nested = "\n\n" + "> " * 40 + "deep\n\n" + "".join("  " * n + "- item\n" for n in range(20))
    report = BARE.but(
        name=markup,
        summary="日本語 简体 한국어 مرحبا नमस्ते שלום ไทย Ελλάδα ሰላም ✅ \x00 \U000ffffd \U0010fffb \U0010fffc \U0010fffd",
        findings=(PrintedFinding(title=markup, detail=markup, evidence=(markup,)),),
        markdown=f"{markup} <b>tag</b> ![described](picture.png) [](https://example.com)\n\n#\n\n-\n\n|a|\n|-|{nested}",
        trail=(Step(id="E1", reason=markup, sql=markup, columns=(markup,), rows=((markup,), ())),),
    )
    text = text_of((await rendering.render(report)).pdf)
    assert text.count('#panic("x")') == 9
    for part in (
        "日本語",
        "한국어",
        "✅",
        "[U+10FFFC]",
        "[U+FFFFD]",
        "[U+10FFFD]",
        "<b>tag</b>",
        "described",
        "deep",
    ):
        assert part in text
    assert text.count("[U+") == 4


async def test_a_template_that_takes_too_long_or_makes_too_many_pages_is_stopped():
    with pytest.raises(Failure, match="stopped after"):
        await rendering.render(BARE, "#for a in range(99999) { for b in range(99999) {} }", seconds=0.3)
    with pytest.raises(Failure, match="100 pages"):
        await rendering.render(BARE, "#for n in range(100) { page[#n] }")


async def test_a_chart_is_a_picture_even_with_no_points():
    for trend in (FULL.trends[0], Trend(name="New", points=())):
        assert Image.open(io.BytesIO(await rendering.chart(trend))).width > 1_000


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.none() | st.floats(-1e18, 1e18), max_size=6), st.floats(-1e18, 1e18))
def test_every_value_and_the_threshold_lie_inside_the_chart(values, limit):
    points = tuple(Point(at=NOW + timedelta(hours=n), value=value) for n, value in enumerate(values))
    plot = charts.plotted(Trend(name="n", points=points, threshold=Threshold(comparison=">=", limit=limit)))
    heights = [plot["threshold"]["at"], *(point["y"] for point in plot["points"] if point["y"] is not None)]
    assert all(-1e-6 <= height <= 1 + 1e-6 for height in heights)
    assert [point["tripped"] for point in plot["points"]] == [v is not None and v >= limit for v in values]
    assert 2 <= len(plot["y-ticks"]) <= 8


def test_a_template_is_added_used_and_removed(daybook, tmp_path):
    (tmp_path / "Board.typ").write_text(daybook.cli("template", "show", "default") + "For the board")
    daybook.cli("template", "add", "Board.typ", "--preview", "trial.pdf")
    assert "For the board" in text_of((tmp_path / "trial.pdf").read_bytes())
    assert [one["name"] for one in daybook.cli("template", "list", "--json")] == ["default", "board"]
    assert "For the board" in text_of(daybook.call(templates.render, BARE, "board").pdf)
    daybook.cli("template", "remove", "board")
    assert "no report template" in daybook.invoke("template", "show", "board").stderr


def test_a_template_that_fails_its_trial_or_reaches_outside_is_refused(daybook, tmp_path):
    (tmp_path / "private.txt").write_text("private")
    for source, cause in {
        "Hello\n#report.findings.first()": "line 2",
        f'#read("{tmp_path}/private.txt")': "cannot read files",
        '#read("../private.txt")': "cannot read files",
        '#import "@local/" + "x:1.0.0" as x': "cannot load",
        '#eval("1")': "cannot load",
    }.items():
        (tmp_path / "t.typ").write_text(source)
        assert cause in daybook.invoke("template", "add", "t.typ").stderr
    assert len(daybook.cli("template", "list", "--json")) == 1


def test_only_an_owner_adds_a_template(daybook, slack, team):
    with pytest.raises(Forbidden):
        daybook.call(templates.add, team.editor, "mine", b"Hello")
