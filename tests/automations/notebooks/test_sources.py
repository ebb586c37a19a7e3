import subprocess
import sys

import pytest
from aiohttp import web

from automations.model.messaging.places import OPERATOR
from automations.model.workspace.documents import Incoming
from automations.model.workspace.notebooks import shared_notebook
from automations.notebooks import documents
from automations.support.errors import Invalid, NotFound
from tests.automations.notebooks import files
from tests.standins.loopback import Loopback

TEAM = shared_notebook("Team").id


def stored(daybook):
    return [path for path in (daybook.folder / "home/files/sources").rglob("*") if path.is_file()]


class Site(Loopback):
    def routes(self):
        async def page(_):
            return web.Response(
                text="<h1>Цены</h1><p>Zeppelin</p>", content_type="text/html", charset="koi8-r"
            )

        async def report(_):
            return web.Response(body=files.pdf("Airship sales"), content_type="application/pdf")

        return [web.get("/prices/", page), web.get("/report", report)]

    def describe(self):
        return "a small site"


def test_a_folder_keeps_its_layout_and_leaves_out_clutter_and_links_to_elsewhere(daybook, tmp_path):
    (tmp_path / "docs/plans").mkdir(parents=True)
    for name in ("docs/a.md", "docs/plans/b.md", "docs/.env", "docs/~$a.docx", "secret.txt"):
        (tmp_path / name).write_text("Words")
    (tmp_path / "docs/link.txt").symlink_to(tmp_path / "secret.txt")

    result = daybook.invoke("source", "add", "Team", "docs")

    assert [s["path"] for s in daybook.cli("source", "list", "team", "--json")] == [
        "docs/a.md",
        "docs/plans/b.md",
    ]
    assert "link to somewhere outside" in result.stderr
    assert result.stdout == "Team: 2 added, 1 refused.\n"


def test_urls_are_fetched_only_from_hosts_that_are_public_or_allowed(daybook):
    with Site() as site:
        urls = [f"{site.origin}/prices/#top", f"{site.origin}/report"]
        refused = daybook.invoke("source", "add", "Team", *urls)
        daybook.env["DAYBOOK_ALLOWED_HOSTS"] = f"127.0.0.1:{site.port}"
        daybook.cli("source", "add", "Team", *urls)

    assert refused.stderr.count("private or local address") == 2
    (hit,) = daybook.cli("search", "цены", "--json")
    assert hit["url"] == f"{site.origin}/prices/"
    assert daybook.cli("search", "airship", "--json")[0]["source"] == "report"


def test_a_changed_file_is_a_new_version_and_a_namesake_is_another_source(daybook, add, found):
    steps = [("sam", "Alpha"), ("sam", "Alpha"), ("sam", "Alpha\r\n"), ("sam", "Beta"), ("kim", "Gamma")]

    outcomes = [add("report.txt", text, origin=origin) for origin, text in steps]

    assert [one.status for one in outcomes] == ["added", "unchanged", "unchanged", "updated", "added"]
    assert outcomes[3].words == "Added version 2 of report.txt."
    assert daybook.call(documents.previous_text, outcomes[3].document) == "Alpha"
    assert (found("alpha"), found("beta gamma")) == ([], ["report.txt"] * 2)
    assert outcomes[4].document.id in daybook.invoke("source", "remove", "Team", "report.txt").stderr


def test_versions_sent_together_arrive_in_order_and_old_ones_are_let_go(daybook, monkeypatch):
    monkeypatch.setattr(documents, "MAX_VERSIONS", 2)
    texts = ["First " * 50_000, "Second", "Third"]

    outcomes = daybook.call(
        documents.add, OPERATOR, "Team", [Incoming("o", "a.txt", "", t.encode()) for t in texts]
    )

    assert [one.document.version.number for one in outcomes] == [1, 2, 3]
    assert daybook.call(documents.text, outcomes[-1].document) == "Third"
    assert not any(b"First" in path.read_bytes() for path in stored(daybook))


def test_a_period_has_what_changed_in_it_as_it_stood_at_both_ends(daybook, add):
    add("same.md", "Same")
    add("plan.md", "Before")
    since = daybook.now()
    for text in ("Early", "Late"):
        add("plan.md", text)
    add("new.md", "New")
    add("same.md", "Same\n")
    until = daybook.now()
    add("plan.md", "After")
    add("later.md", "Later")

    changed = daybook.call(documents.switched_on, TEAM, period=(since, until))

    texts = [
        (daybook.call(documents.previous_text, s, since), daybook.call(documents.text, s)) for s in changed
    ]
    assert texts == [(None, "New"), ("Before", "Late")]


def test_a_folder_that_is_switched_off_stays_off_through_new_versions(daybook, add, found):
    add("plans/a.md", "Zeppelin")
    add("plans-old/b.md", "Zeppelin")

    daybook.cli("source", "off", "Team", "plans")
    add("plans/a.md", "Zeppelin again")

    assert found("zeppelin") == ["b.md"]
    assert [source.name for source in daybook.call(documents.switched_on, TEAM)] == ["b.md"]
    daybook.cli("source", "on", "Team", "a.md")
    assert [source.name for source in daybook.call(documents.switched_on, TEAM, folder="plans")] == ["a.md"]


def test_removing_the_last_source_leaves_nothing_behind(daybook, add, found):
    add("a.md", "Zeppelin")
    add("a.md", "Zeppelin again")
    assert daybook.call(documents.exist)

    daybook.cli("source", "remove", "Team", "a.md")

    assert (found("zeppelin"), stored(daybook)) == ([], [])
    assert (daybook.call(documents.exist), daybook.call(documents.stocked)) == (False, [])


def test_a_reference_means_one_file_or_folder_or_says_why_not(daybook, add):
    roadmap = add("plans/2027/Road map.md", "A").document
    add("notes.md", "B")
    other = add("notes.md", "C", notebook="Other").document

    def meant(name):
        reference = daybook.call(documents.referenced, OPERATOR, name)
        return reference.document or reference.path

    assert [meant(name) for name in ("@road map", "2027", "other/notes.md")] == [
        roadmap.id,
        "plans/2027",
        other.id,
    ]
    with pytest.raises(Invalid, match=r"in Other.* or .*in Team"):
        meant("notes.md")
    with pytest.raises(NotFound):
        meant("map")


def test_an_export_has_every_note_and_source_and_stays_in_its_folder(daybook, add, note, tmp_path):
    note("First", "Team")
    note("Second", "Team")
    add("../../report.txt", "Sam's", origin="sam")
    add("report.txt", "Kim's", origin="kim")

    written = daybook.cli("notebook", "export", "Team", "out", "--json")

    ends = [(tmp_path / "out" / path).read_text().split()[-1] for path in written]
    assert (ends[:2], set(ends[2:])) == (["First", "Second"], {"Sam's", "Kim's"})
    assert written[2:] == ["sources/report.txt", "sources/report (2).txt"]
    assert "not empty" in daybook.invoke("notebook", "export", "Team", "out").stderr
    assert [(one["sources"], one["notes"]) for one in daybook.cli("notebook", "list", "--json")] == [(2, 2)]


def test_asking_about_sources_loads_no_converter_index_or_model():
    code = "import sys, automations.notebooks.documents, automations.notebooks.searching; print(*sys.modules)"

    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()

    assert not {"numpy", "tantivy", "onnxruntime", "markitdown", "bs4"} & set(loaded)
