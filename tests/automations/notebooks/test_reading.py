import io
import json
import zipfile
from datetime import date
from pathlib import Path

import docx
import pptx
import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from automations.notebooks import documents
from automations.notebooks.reading import conversion, html_files
from tests.automations.notebooks import files

SENTENCE = "The zeppelin leaves on Friday."
TAGS = ["table", "tr", "td", "td colspan=3", "ol", "ul", "li", "a href=/x", "pre", "p", "h1", "s", "br"]


def test_every_kind_of_file_can_be_found_by_its_words(daybook, tmp_path):
    made = {
        "a.pdf": files.pdf("Cover", SENTENCE),
        "b.DOCX": files.word(SENTENCE),
        "c.pptx": files.slides(SENTENCE),
        "d.xlsx": files.workbook(["What"], [SENTENCE]),
        "e.html": f"<script>hidden()</script><p>{SENTENCE}</p>".encode(),
        "f.md": f"# Plan\n\n{SENTENCE}".encode(),
        "g.csv": f"id;what\n1;{SENTENCE}".encode(),
        "README": SENTENCE.encode(),
    }
    for name, data in made.items():
        (tmp_path / name).write_bytes(data)

    daybook.cli("source", "add", "Team", *made)

    hits = daybook.cli("search", "zeppelins", "--json")
    assert {hit["source"] for hit in hits} == set(made)
    assert all(SENTENCE in hit["text"] and "hidden" not in hit["text"] for hit in hits)


def test_each_unreadable_file_is_named_with_its_cause_and_the_rest_go_in(daybook, found, tmp_path):
    with zipfile.ZipFile(swollen := io.BytesIO(), "w") as package:
        package.writestr("word/document.xml", "")
        package.filelist[0].file_size = conversion.MAX_UNPACKED + 1
    bad = {
        "empty.txt": (b"", "empty"),
        "blank.md": (b" \n", "no text"),
        "cut.pdf": (b"%PDF-1.4 and no more", "damaged"),
        "scan.pdf": (files.pdf(""), "scan"),
        "long.pdf": (files.pdf(*"a" * 2_001), "2,001 pages"),
        "text.docx": (b"Only text", "damaged"),
        "locked.xlsx": (b"\xd0\xcf\x11\xe0" + bytes(600), "password"),
        "swollen.docx": (swollen.getvalue(), "unpacks"),
        "wide.xlsx": (files.workbook(*[{"XFD": 1}] * 125), "cells"),
        "wordy.txt": (b"word " * 1_000_001, "characters"),
        "old.doc": (b"\xd0\xcf\x11\xe0", "Save it as Word"),
        "program.bin": (bytes(range(256)), "not text"),
        "fake.png": (b"Only text", "not a PNG"),
    }
    for name, (data, _) in bad.items():
        (tmp_path / name).write_bytes(data)
    with (tmp_path / "huge.txt").open("wb") as huge:
        huge.truncate(documents.MAX_BYTES + 1)
    (tmp_path / "good.txt").write_text(SENTENCE)
    causes = {name: cause for name, (_, cause) in bad.items()} | {
        "huge.txt": "50 MB",
        "gone.txt": "No such file",
    }

    result = daybook.invoke("source", "add", "Team", *causes, "good.txt", "--json")

    remarks = {one["name"]: one["remark"] for one in json.loads(result.stdout) if one["status"] == "refused"}
    assert {name: remark for name, remark in remarks.items() if causes[name] not in remark} == {}
    assert (result.exit_code, len(remarks)) == (1, len(causes))
    assert "[16/16] Added good.txt." in result.stderr
    assert found("zeppelin") == ["good.txt"]


def test_a_file_that_takes_too_long_is_given_up(add, monkeypatch):
    monkeypatch.setattr(conversion, "MAX_SECONDS", 0)

    assert "took more than" in add("slow.pdf", files.pdf(SENTENCE)).remark


def test_text_reads_the_same_however_it_was_saved(daybook, add):
    text = "name,city\nJosé,São Paulo\nFrançois,Besançon"
    saved = [text.replace("\n", "\r\n").encode(name) for name in ("utf-8-sig", "utf-16", "utf-32", "cp1252")]

    read = [daybook.call(documents.text, add(f"{n}.txt", data).document) for n, data in enumerate(saved)]

    assert read == [text] * 4


def test_a_short_file_with_a_joined_emoji_is_not_taken_for_another_encoding(daybook, add):
    text = "name,city,amount\nFasa 👩‍🔬 ✅,Zürich,12.50\nAnn,Paris,1200"

    assert daybook.call(documents.text, add("people.csv", text).document) == text


def test_cells_are_read_as_the_sheet_shows_them(daybook, add):
    row = ["007", "NA", None, 3, 0.1 + 0.2, 0.25, 501, date(2027, 1, 2)]
    data = files.workbook(["Report"], [], row, formats={"F3": "0%", "G3": "00000"})

    text = daybook.call(documents.text, add("report.xlsx", data).document)

    assert text == "## Sheet\n| Report |\n| 007 | NA |  | 3 | 0.3 | 25% | 00501 | 2027-01-02 |"


def test_pages_without_text_are_mentioned(add):
    assert "No text was found on 1 of its 2 pages." in add("half.pdf", files.pdf(SENTENCE, "")).words


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
def test_an_image_is_kept_as_what_it_really_is(daybook, add, found, kind):
    source = add("whiteboard.png", files.picture(kind)).document

    assert (source.image, source.media_type) == (True, f"image/{kind.lower()}")
    assert daybook.call(documents.original, source) == files.picture(kind)
    assert found("whiteboard") == ["whiteboard.png"]


def test_a_guessed_encoding_is_named_and_a_declared_one_is_followed(daybook, add):
    prose = "We met Gonçalves on Monday and agreed that the launch moves to March."
    guessed = add("notes.txt", prose.encode("cp1252"))
    declared = add("page.html", '<meta charset="iso-8859-2"><p>Zażółć gęślą</p>'.encode("iso-8859-2"))

    assert daybook.call(documents.text, guessed.document) == prose and "cp1252" in guessed.remark
    assert daybook.call(documents.text, declared.document) == "Zażółć gęślą" and not declared.remark


def test_a_word_file_is_read_with_its_margins_notes_and_accepted_changes(daybook, add):
    source = add("contract.docx", Path(__file__).with_name("contract.docx").read_bytes()).document

    assert daybook.call(documents.text, source).split("\n\n")[:5] == [
        "Header: HEADER Draft, replaced by the March contract",
        "BODY Supply contract",
        "The fee is INSERTED 700[^2]",
        "TEXTBOX Notice is 60 days",
        "[^2]: FOOTNOTE Prices exclude VAT",
    ]
    assert "Footer: FOOTER" in daybook.call(documents.text, source)


def test_word_powerpoint_and_html_keep_their_structure(daybook, add):
    document = docx.Document()
    document.add_heading("Terms", 2)
    for text, style in (("Pay", "List Number"), ("Ship", "List Number"), ("Soon", "List Bullet")):
        document.add_paragraph(text, style)
    document.add_paragraph().add_run("Void").font.strike = True
    table = document.add_table(2, 3)
    table.cell(0, 0).merge(table.cell(0, 1)).text, table.cell(0, 2).text, table.cell(1, 2).text = (
        "A",
        "B",
        "1|2",
    )
    document.save(word := io.BytesIO())
    deck, numbers = pptx.Presentation(), CategoryChartData()
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text, slide.notes_slide.notes_text_frame.text = "Sales", "Say it slowly."
    numbers.categories = ["May", "June"]
    numbers.add_series("Units", (3, 4))
    slide.shapes.add_chart(XL_CHART_TYPE.LINE, 0, 0, 9, 9, numbers)
    deck.save(slides := io.BytesIO())
    page = "<title>T</title><h2>Terms</h2><ol><li><p>Pay<li>Ship</ol><ul><li>Soon</ul><s>Void</s>"
    page += "<table><tr><td colspan=2>A<td>B<tr><td><td><td>1|2</table>See <a href='/x'>this</a>."
    made = {"a.docx": word.getvalue(), "b.pptx": slides.getvalue(), "c.html": page}

    read = [daybook.call(documents.text, add(name, data).document) for name, data in made.items()]

    terms = "## Terms\n\n1. Pay\n\n2. Ship\n\n- Soon\n\n~~Void~~\n\n"
    terms += "| A |  | B |\n| --- | --- | --- |\n|  |  | 1\\|2 |"
    assert read == [
        terms,
        "Slide 1\n\n# Sales\n\nChart\n\n- Units: May 3; June 4\n\nNotes: Say it slowly.",
        f"{terms}\n\nSee [this](/x).",
    ]


@seed(1)
@settings(max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(TAGS + [f"/{tag.split()[0]}" for tag in TAGS]), max_size=30))
def test_no_nesting_of_tags_loses_a_word(tags):
    text = html_files.markdown("".join(f"<{tag}> w{number}w " for number, tag in enumerate(tags)))

    assert [number for number in range(len(tags)) if text.count(f"w{number}w") != 1] == []


def test_a_long_text_is_cut_in_a_child_and_found(add, found):
    add("long.md", "Nothing much happened today.\n\n" * 2_000 + SENTENCE)

    assert found("zeppelin") == ["long.md"]
