import base64
import csv
import json
from io import BytesIO, StringIO

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from agent.task.attachments import separated
from tests.standins.images import Painter, picture
from tests.standins.model import call, error

DRAW = call("make_image", description="A red square")


def cells(data):
    return list(csv.reader(StringIO(data.decode("utf-8-sig"), newline="")))


@pytest.fixture
def painter(daybook):
    with Painter() as painter:
        path = daybook.folder / "models.toml"
        path.write_text(f'[[models]]\nname = "painter"\nkind = "image"\nendpoint = "{painter.origin}/v1"\n')
        daybook.env |= {"DAYBOOK_CATALOGUE": str(path), "DAYBOOK_ALLOWED_HOSTS": f"127.0.0.1:{painter.port}"}
        yield painter


def test_files_are_kept_with_the_run_and_uploaded_with_its_post(daybook, perform, model, slack, team):
    model.script(
        'Here they are.\n<file name="../Q1 costs.csv">\nWho,Sum\nZoë,-5.5\n"=SUM(A1,A2)",@me\n</file>\n'
        '<file name="notes.md"># Notes\n```py\nx = 1\n```</file>'
    )

    run = perform({}, destinations=["#general"])

    table, notes = (daybook.run(daybook.service.files.get(file.key)) for file in run.files)
    assert ([file.name for file in run.files], run.output) == (["Q1-costs.csv", "notes.md"], "Here they are.")
    assert cells(table) == [["Who", "Sum"], ["Zoë", "-5.5"], ["'=SUM(A1,A2)", "'@me"]]
    assert notes == b"# Notes\n```py\nx = 1\n```\n"
    assert slack.wait_for(lambda: table in slack.workspace.contents.values())


@settings(max_examples=80, derandomize=True, deadline=None)
@given(st.text('=+-@\t\r\n ",;a(', max_size=20))
def test_no_cell_is_a_formula_whichever_separator_the_spreadsheet_expects(body):
    _, (file,) = separated(f'<file name="a.csv">{body}</file>')

    for cell in (cell for row in cells(file.data) for cell in row):
        assert not any(part.strip().startswith(tuple("=+-@")) for part in cell.split(";"))


def test_a_file_that_is_never_closed_stays_in_the_text():
    assert separated('Look:\n<file name="a.csv">a,b') == ('Look:\n<file name="a.csv">a,b', [])


@pytest.mark.parametrize("answer", ["base64", "url"])
def test_the_image_model_makes_an_image_when_asked(daybook, perform, model, painter, answer):
    painter.script.append(answer)
    model.script(DRAW, "Here it is.")

    (file,) = perform({}, image_model="painter").files

    assert painter.requests == [{"model": "painter", "prompt": "A red square", "n": 1}]
    assert (file.name, file.media_type) == ("Digest-1.png", "image/png")
    assert daybook.run(daybook.service.files.get(file.key)) == painter.image


def test_an_image_that_could_not_be_made_fails_the_task_with_the_cause(perform, again, model, painter):
    painter.script.extend(["moderation", "empty", "no_quota"])
    model.responder = DRAW

    reasons = [run.reason for run in (perform({}), again(), again())]

    assert "safety system" in reasons[0]
    assert "without an image" in reasons[1]
    assert "quota" in reasons[2]


def test_the_vision_model_reads_an_image_among_the_sources(daybook, perform, model, add):
    daybook.env["DAYBOOK_VISION_MODEL"] = "eyes"
    add("Research", "chart.png", picture((4096, 16), (0, 0, 0, 0)))
    model.script("Sales doubled.", "Good news.")

    run = perform({"notebook": "Research"})

    looking, writing = model.requests
    url = looking.messages[-1]["content"][1]["image_url"]["url"]
    sent = Image.open(BytesIO(base64.b64decode(url.partition(",")[2])))
    assert (looking.body["model"], sent.size, sent.getpixel((0, 0))) == ("eyes", (2048, 8), (255, 255, 255))
    assert "chart.png:\n[s1] Sales doubled." in writing.text
    assert "base64" not in json.dumps(writing.body)
    assert run.status == "succeeded"


def test_an_image_that_the_vision_model_refuses_could_not_be_checked(daybook, perform, model, add):
    daybook.env["DAYBOOK_VISION_MODEL"] = "eyes"
    add("Research", "chart.jpg", picture(kind="JPEG"))
    model.script(error("invalid", text="Unsupported image."))

    assert perform({"notebook": "Research"}).reason.startswith("Could not check the image chart.jpg")


def test_without_a_vision_model_an_image_is_named_as_not_read(perform, model, add):
    add("Research", "chart.png", picture())
    add("Research", "a.md", "Apples.")
    model.script("Done.")

    run = perform({"notebook": "Research"})

    assert run.status == "needs_attention"
    assert "chart.png" in run.results[0].gaps[0]
    assert "no vision model" in run.results[0].gaps[0]


def test_a_new_image_that_was_not_described_is_caught_up_on_once(daybook, on_schedule, model, add):
    daybook.env["DAYBOOK_VISION_MODEL"] = "eyes"
    task = {"instruction": "Report.", "notebook": "Research", "only_new": True}
    daybook.save(tasks=[task], schedule={"when": "hourly"})
    add("Research", "chart.png", picture())
    add("Research", "a.md", "Apples.")
    refusal = error("invalid", text="Unsupported image.")
    model.script(refusal, "Apples. [s1]", refusal, "Sales doubled.", "Good news. [s1]")

    runs = [on_schedule() for _ in range(4)]

    assert [(run.status, run.quiet) for run in runs] == [
        ("needs_attention", False),
        ("succeeded", True),
        ("succeeded", False),
        ("succeeded", True),
    ]
    assert "Sales doubled." in model.requests[-1].text and "Apples" not in model.requests[-1].last
