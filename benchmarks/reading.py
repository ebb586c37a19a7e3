"""Each limit on a document, with a file just under it and one well over it.

    python -m benchmarks.reading [WORD]

The first has to be read and the second refused, each in the child process that a worker would use. WORD picks the
cases whose names contain it. It needs Linux, and the exit status is 1 on any miss.
"""

import asyncio
import io
import random
import sys
import time
import zipfile
from contextlib import suppress

import docx
import psutil
from PIL import Image

from automations.notebooks.reading import conversion, formats
from automations.support import children
from automations.support.errors import Invalid
from tests.automations.notebooks import files

MB = 2**20
WORD_XML = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
SHEET_XML = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
PLAIN_RUN = '<w:r><w:rPr><w:rFonts w:ascii="Calibri"/><w:sz w:val="22"/></w:rPr><w:t>a</w:t></w:r>'


def with_part(package, name, text):
    with zipfile.ZipFile(io.BytesIO(package)) as old:
        parts = {one: old.read(one) for one in old.namelist()} | {name: text}
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as new:
        for one, content in parts.items():
            new.writestr(one, content)
    return packed.getvalue()


def word(body):
    docx.Document().save(empty := io.BytesIO())
    xml = f"<w:document {WORD_XML}><w:body>{body}</w:body></w:document>"
    return with_part(empty.getvalue(), "word/document.xml", xml)


def word_table(rows):
    cell = "<w:tc><w:p><w:r><w:t>Item {:05}</w:t></w:r></w:p></w:tc>"
    return word(f"<w:tbl>{''.join(f'<w:tr>{cell.format(n) * 8}</w:tr>' for n in range(rows))}</w:tbl>")


def word_unpacking_to(megabytes):
    paragraph = f"<w:p>{PLAIN_RUN * 50}</w:p>"
    return word(paragraph * (megabytes * MB // len(paragraph)))


def workbook(cells):
    rows = f"<row>{'<c><v>1</v></c>' * 100}</row>" * (cells // 100)
    xml = f"<worksheet {SHEET_XML}><sheetData>{rows}</sheetData></worksheet>"
    return with_part(files.workbook([1]), "xl/worksheets/sheet1.xml", xml)


def page(megabytes):
    row = '<tr class="line"><td class="name"><span style="color: #333333">A row</span></td><td>12</td></tr>'
    return f"<table>{row * (megabytes * MB // len(row))}</table>".encode()


def picture(side):
    Image.new("RGBA", (side, side), "red").save(saved := io.BytesIO(), "PNG", compress_level=1)
    return saved.getvalue()


def prose(characters):
    words = random.Random(1).choices(
        ["Gonçalves", "agreed", "that", "the", "launch", "moves."], k=characters // 4
    )
    return " ".join(words)[:characters].encode("cp1252")


# The kind of file, a function that makes one of a size, a size under the limit, and one over it.
CASES = {
    "Word, rows of a table": (formats.WORD, word_table, 19_000, 200_000),
    "Word, MB unpacked": (formats.WORD, word_unpacking_to, 198, 400),
    "Excel, cells": (formats.EXCEL, workbook, 1_990_000, 10_000_000),
    "PDF, pages": (formats.PDF, lambda pages: files.pdf(*["word " * 16] * pages), 2_000, 20_000),
    "HTML, MB": (formats.HTML, page, 49, None),
    "Text, characters": (formats.TEXT, prose, 4_990_000, 50_000_000),
    "Image, pixels a side": ("image/png", picture, 8_000, 12_000),
}


async def measured(kind, data):
    """The outcome, the seconds, and the child's peak memory in MB."""
    if kind.startswith("image/"):
        reading = children.parse("automations.notebooks.reading.pictures:as_jpeg", data)
    else:
        reading = conversion.convert(data, kind)
    began, task, peak = time.monotonic(), asyncio.ensure_future(reading), 0
    while not (await asyncio.wait([task], timeout=0.02))[0]:
        with suppress(psutil.Error):
            peak = max([peak, *(child.memory_info().rss for child in psutil.Process().children())])
    seconds = time.monotonic() - began
    for child in psutil.Process().children():  # so that the next file starts a child of its own
        child.kill()
    await asyncio.sleep(0.1)
    try:
        task.result()
    except Invalid as refusal:
        return str(refusal), seconds, peak / MB
    return "Read", seconds, peak / MB


async def main():
    misses = 0
    print("| File | Size | Seconds | MB | Outcome |\n|---|---:|---:|---:|---|")
    for name, (kind, make, under, over) in CASES.items():
        for size in filter(None, (under, over)) if "".join(sys.argv[1:]) in name else ():
            outcome, seconds, peak = await measured(kind, make(size))
            misses += (outcome == "Read") != (size == under)
            print(f"| {name} | {size:,} | {seconds:.1f} | {peak:.0f} | {outcome} |", flush=True)
    return misses


if __name__ == "__main__":
    sys.exit(bool(asyncio.run(main())))
