import io
import json
import zipfile
from datetime import date

import pytest

from automations.notebooks import documents
from automations.notebooks.reading import conversion
from automations.support import children
from tests.automations.notebooks import files

SENTENCE = "The zeppelin leaves on Friday."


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
    monkeypatch.setitem(children.parse.__kwdefaults__, "seconds", 0)

    assert "took more than" in add("slow.pdf", files.pdf(SENTENCE)).remark


def test_text_reads_the_same_however_it_was_saved(daybook, add):
    text = "name,city\nJosé,São Paulo\nFrançois,Besançon"
    saved = [text.replace("\n", "\r\n").encode(name) for name in ("utf-8-sig", "utf-16", "utf-32", "cp1252")]

    read = [daybook.call(documents.text, add(f"{n}.txt", data).source) for n, data in enumerate(saved)]

    assert read == [text] * 4


def test_a_short_file_with_a_joined_emoji_is_not_taken_for_another_encoding(daybook, add):
    text = "name,city,amount\nFasa 👩‍🔬 ✅,Zürich,12.50\nAnn,Paris,1200"

    assert daybook.call(documents.text, add("people.csv", text).source) == text


def test_cells_are_read_as_the_sheet_shows_them(daybook, add):
    row = ["007", "NA", None, 3, 0.1 + 0.2, 0.25, 501, date(2027, 1, 2)]
    data = files.workbook(["Report"], [], row, formats={"F3": "0%", "G3": "00000"})

    text = daybook.call(documents.text, add("report.xlsx", data).source)

    assert text == "## Sheet\n| Report |\n| 007 | NA |  | 3 | 0.3 | 25% | 00501 | 2027-01-02 |"


def test_pages_without_text_are_mentioned(add):
    assert "No text was found on 1 of its 2 pages." in add("half.pdf", files.pdf(SENTENCE, "")).words


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
def test_an_image_is_kept_as_what_it_really_is(daybook, add, found, kind):
    source = add("whiteboard.png", files.picture(kind)).source

    assert (source.image, source.media_type) == (True, f"image/{kind.lower()}")
    assert daybook.call(documents.original, source) == files.picture(kind)
    assert found("whiteboard") == ["whiteboard.png"]


def test_a_guessed_encoding_is_named_and_a_declared_one_is_followed(daybook, add):
    prose = "We met Gonçalves on Monday and agreed that the launch moves to March."
    guessed = add("notes.txt", prose.encode("cp1252"))
    declared = add("page.html", '<meta charset="iso-8859-2"><p>Zażółć gęślą</p>'.encode("iso-8859-2"))

    assert daybook.call(documents.text, guessed.source) == prose and "cp1252" in guessed.remark
    assert daybook.call(documents.text, declared.source) == "Zażółć gęślą" and not declared.remark
