import json
from datetime import timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from automations.drafts import transfer
from automations.support.errors import Invalid
from tests.bot.cli.specs import imported, refusal, spec

MONDAYS = {"when": "every Monday at 9am", "timezone": "Europe/Berlin"}


def test_a_new_spec_starts_active_with_its_next_run_in_its_own_zone(daybook):
    (saved,) = daybook.cli("import", "-", "--json", input=json.dumps(spec(schedule=MONDAYS)))

    assert saved["status"] == "active"
    assert saved["next_run"][10:] in ("T09:00:00+01:00", "T09:00:00+02:00")
    for shown in (daybook.cli("show", "digest", "--json"), *daybook.cli("list", "--json")):
        assert [shown[key] for key in ("id", "name", "next_run")] == [
            saved["id"],
            "Digest",
            saved["next_run"],
        ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
def test_a_file_reads_the_same_however_it_was_saved(daybook, tmp_path, encoding):
    text = json.dumps(spec("Café ☕"), indent=2, ensure_ascii=False).replace("\n", "\r\n")
    (tmp_path / "spec.json").write_bytes(text.encode(encoding))

    assert daybook.cli("import", "spec.json", "--json")[0]["name"] == "Café ☕"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b'{"name": "A",\n "tasks": [}', "line 2, column 12"),
        (
            b'{"name": "A", "tasks": [{"instruction": "x", "instruction": "y"}]}',
            "tasks.0.instruction: is given twice",
        ),
        (b'{\n"name": "Caf\xe9"}', "Line 2 is not UTF-8"),
        (b"[" * 100_000, "16 levels"),
        (b"[" * 30 + b"]" * 30, "16 levels"),
        (b"1" * 5_000, "thousands of digits"),
        (b"null", "A spec is a JSON object"),
        (b'{"name": "\\ud800", "tasks": [{"instruction": "x"}]}', "name"),
        (b'{"id": 7, "name": "A", "tasks": [{"instruction": "x"}]}', "id: must be"),
        (b"[" + b"0," * transfer.MAX_ENTRIES + b"0]", "limit is 100,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(daybook, content, cause):
    assert cause in refusal(daybook, "import", "-", input=content)


def test_a_file_past_the_size_limit_is_refused(daybook, monkeypatch):
    monkeypatch.setattr(transfer, "MAX_BYTES", 2**20)

    assert "limit of 1 MB" in refusal(daybook, "import", "-", input=b" " * 2**21)


@settings(derandomize=True, max_examples=200, database=None, deadline=None)
@given(st.binary(max_size=40) | st.text('[]{}",:\\u0de8 1-', max_size=40).map(str.encode))
def test_any_bytes_are_read_or_refused_in_words(content):
    try:
        value = transfer.parse(content)
    except Invalid as error:
        assert str(error).endswith(".")
    else:
        assert value == json.loads(content)


def test_every_bad_entry_is_named_and_nothing_is_saved(daybook):
    imported(daybook, spec("Old"))
    entries = [
        spec("Old", description="Changed"),
        spec("Typo", retries=1),
        spec("Fine"),
        spec("Never", schedule={"when": "every blue moon"}),
        spec("Unknown", model="nonesuch"),
        spec("fine"),
    ]

    error = refusal(daybook, "import", "-", input=json.dumps(entries))

    assert [line.split(":")[0].strip() for line in error.splitlines()[1:]] == [
        'Entry 2 ("Typo")',
        'Entry 4 ("Never")',
        'Entry 5 ("Unknown")',
        'Entry 6 ("fine")',
    ]
    assert [one["name"] for one in daybook.cli("list", "--json")] == ["Old"]
    assert daybook.show("Old").version == 1


def test_a_match_by_name_becomes_the_next_version_and_keeps_status_and_history(daybook):
    (first,) = imported(daybook, spec())
    daybook.cli("run", "Digest")
    daybook.cli("pause", "Digest")

    (second,) = imported(daybook, spec(description="New"))

    assert (second["id"], second["version"], second["status"]) == (first["id"], 2, "paused")
    assert len(daybook.cli("runs", "Digest", "--json")) == 1


def test_an_id_renames_and_a_name_that_two_share_is_refused(daybook):
    one, two = imported(daybook, spec("One"), spec("Two"))

    imported(daybook, spec("One", id=two["id"]))

    for error in (
        refusal(daybook, "import", "-", input=json.dumps(spec("One"))),
        refusal(daybook, "pause", "One"),
    ):
        assert one["id"] in error and two["id"] in error


def test_an_export_comes_back_the_same_in_this_database_and_in_an_empty_one(daybook, redis_server):
    daybook.offset = timedelta(days=-3)
    daybook.save(name="Over", schedule={"when": "tomorrow at 9am"})
    daybook.save(name="Twin", schedule={"when": "every 90 minutes"})
    daybook.save(name="Twin", schedule=MONDAYS, tags=["ü"], max_retries=0)
    before = daybook.cli("export")

    daybook.cli("import", "-", input=before)
    assert daybook.cli("export") == before

    redis_server.client.flushall()
    statuses = [one["status"] for one in daybook.cli("import", "-", "--json", input=before)]

    def without_ids(text):
        return sorted(json.dumps({**one, "id": None}) for one in json.loads(text))

    assert without_ids(daybook.cli("export")) == without_ids(before)
    assert statuses == ["completed", "active", "active"]
    assert '"when"' not in before


def test_the_example_spec_is_accepted(daybook):
    example = Path(__file__).parents[3] / "examples" / "digest.json"

    assert daybook.cli("import", example, "--json")[0]["status"] == "active"


def test_what_was_assumed_or_cannot_work_yet_is_said_on_standard_error(daybook):
    entries = [spec(name, schedule={"when": "daily"}, email_result=True) for name in "ABC"]

    error = daybook.invoke("import", "-", input=json.dumps(entries)).stderr

    assert "A and 2 more: Assumed" in error
    assert "mail" in error


def test_a_spec_that_reaches_a_wider_audience_waits_as_a_draft(daybook, slack, team):
    tasks = [{"instruction": "Summarise.", "channels": ["#secret"]}]

    (draft,) = imported(daybook, spec(tasks=tasks, destinations=["#general"]))

    assert draft["status"] == "draft"
    assert daybook.cli("list", "--json") == []
    assert "#secret (private)" in daybook.cli("draft", "show", draft["id"])
    assert daybook.cli("draft", "approve", draft["id"], "--json")["status"] == "active"
