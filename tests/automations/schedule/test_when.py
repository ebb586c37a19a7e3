import json
import os
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pytest
from click.testing import CliRunner

from benchmarks.schedule_phrases.labels import HOME, NOW, cases
from bot.cli.main import main

ASKED = ["--after", NOW.isoformat(), "--count", "6"]


def when(text, *options):
    return CliRunner().invoke(main, ["when", text, *ASKED, "--tz", HOME, *options])


@pytest.mark.parametrize(("phrase", "label"), cases(Path(__file__).with_name("phrases.tsv")))
def test_a_sample_phrase_fires_as_labelled(phrase, label):
    result = when(phrase, "--json")

    if label == "refuse":
        assert (result.exit_code, result.stdout) == (1, "")
        assert result.stderr.startswith("Error: ")
    else:
        wanted = [datetime.fromisoformat(stamp).isoformat() for stamp in label.split()]
        assert json.loads(result.stdout)["next"] == wanted


def test_plain_output_shows_the_words_the_assumptions_and_the_firings():
    assert when("fridays at 4", "--count", "2").stdout.splitlines() == [
        "Every Friday at 16:00 (Europe/Berlin)",
        "Assumed: “4” is taken as 16:00.",
        "  Fri 2027-01-08T16:00+01:00",
        "  Fri 2027-01-15T16:00+01:00",
    ]


def test_no_schedule_has_no_firings():
    answer = json.loads(when("on demand", "--json").stdout)

    assert (answer["words"], answer["timezone"], answer["next"]) == ("on demand", HOME, [])


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [("--tz", "Narnia", "Narnia"), ("--after", "soon", "ISO 8601"), ("--after", "9999-12-31", "year")],
)
def test_a_bad_option_is_named(option, value, cause):
    result = when("daily", option, value)

    assert result.exit_code == 1
    assert cause in result.stderr


def test_the_hosts_zone_is_only_the_default_and_nothing_heavy_is_loaded():
    script = (
        "import sys; from bot.cli.main import main\n"
        f"for zone in [], ['--tz', 'Berlin']:\n"
        f"    main(['when', 'daily', '--json', *{ASKED}, *zone], standalone_mode=False)\n"
        "assert not {'holidays', 'redis', 'langgraph'} & set(sys.modules)"
    )
    host = os.environ | {"TZ": "Asia/Tokyo"}

    output = subprocess.run([sys.executable, "-c", script], env=host, capture_output=True, check=True).stdout

    firsts = [json.loads(line)["next"][0] for line in output.splitlines()]
    assert firsts == ["2027-01-07T09:00:00+09:00", "2027-01-07T09:00:00+01:00"]


def test_the_manuals_examples_work():
    page = (Path(__file__).parents[3] / "docs" / "schedules.md").read_text("utf-8")
    command, *shown = page.split("```console\n$ daybook ")[1].split("\n```")[0].splitlines()
    table = page.split("| Kind | Examples |")[1].split("\n\n")[0]

    assert CliRunner().invoke(main, command).stdout.splitlines() == shown
    assert {when(phrase).exit_code for phrase in table.split("`")[1::2]} == {0}
