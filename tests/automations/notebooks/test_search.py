import shutil
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from automations.model.messaging.places import OPERATOR
from automations.model.workspace.notebooks import shared_notebook
from automations.notebooks import documents, indexing, removing, searching
from automations.notebooks.search import index, passages
from automations.notebooks.search.folder import index_folder
from automations.people.access import Readers
from tests.automations.notebooks import files

TOPICS = ("car automobile", "doctor physician")


@pytest.fixture
def meaning(daybook, tmp_path):
    daybook.env["DAYBOOK_EMBEDDINGS"] = files.tiny_model(tmp_path / "model", *TOPICS)


def test_search_finds_by_meaning_and_by_exact_words(meaning, add, found):
    add("a.txt", "The car is red.")
    add("b.txt", "The doctor is in.")
    add("c.txt", "The doctor sent invoice X4711.")

    assert found("automobile")[0] == "a.txt"
    assert found("physician X4711") == ["c.txt", "b.txt", "a.txt"]


def test_without_the_model_keywords_work_and_say_so_until_it_is_back(daybook, found, tmp_path):
    (tmp_path / "a.txt").write_text("The doctor is in.")
    (tmp_path / "b.txt").write_text("The car is red.")
    daybook.env["DAYBOOK_EMBEDDINGS"] = str(tmp_path / "missing")

    added, searched = (
        daybook.invoke("source", "add", "Team", "a.txt", "b.txt"),
        daybook.invoke("search", "cars"),
    )

    assert (added.exit_code, "The car is red." in searched.stdout) == (0, True)
    assert "keywords only" in added.stderr and "keywords only" in searched.stderr
    for name, topics in (("model", TOPICS), ("wider", ("boat", *TOPICS))):
        daybook.env["DAYBOOK_EMBEDDINGS"] = files.tiny_model(tmp_path / name, *topics)
        assert found("automobile") == ["b.txt", "a.txt"]


def test_filters_apply_before_ranking(meaning, daybook, add, monkeypatch):
    monkeypatch.setattr(index, "CANDIDATES", 2)
    for number in range(4):
        add(f"other{number}.txt", "car car", notebook="Other")
        add(f"off/{number}.txt", "car car")
    weak = add("weak.txt", "A doctor, a doctor and a car").document
    daybook.call(searching.search, OPERATOR, "car")
    daybook.call(documents.switch, OPERATOR, "Team", "off", on=False)
    both = [shared_notebook(name).id for name in ("Team", "Other")]

    assert [hit.id for hit in daybook.call(searching.search, OPERATOR, "car", "Team", 2)] == [weak.id]
    assert [
        hit.id
        for hit in daybook.call(
            searching.passages, Readers(daybook.service, None), "car", both, 2, only=[weak.id]
        )
    ] == [weak.id]


def test_a_running_process_sees_what_another_one_changes(meaning, daybook, add, tmp_path):
    def texts():
        return [hit.text for hit in daybook.call(searching.search, OPERATOR, "car")]

    add("kept.txt", "A doctor")
    assert texts() == ["A doctor"]
    for text in ("A car", "An automobile"):
        (tmp_path / "a.txt").write_text(text)
        daybook.cli("source", "add", "Team", "a.txt")
        assert texts() == [text, "A doctor"]
    daybook.cli("source", "remove", "Team", "a.txt")
    assert texts() == ["A doctor"]


def test_notes_are_kept_and_searched_and_an_automation_can_leave_out_its_own(meaning, daybook, note):
    first = note("The car was sold.")
    daybook.call(searching.search, OPERATOR, "car")
    second = note("The doctor called.")
    digests = [shared_notebook("Digests").id]

    assert [one["run"] for one in daybook.cli("notes", "Digests", "--json")] == [second.id, first.id]
    best = daybook.call(searching.passages, Readers(daybook.service, None), "physician", digests)[0]
    assert (best.kind, best.text) == ("note", "The doctor called.")
    assert (
        daybook.call(
            searching.passages,
            Readers(daybook.service, None),
            "doctor",
            digests,
            without_automation=first.automation,
        )
        == []
    )


def test_the_index_outlives_its_process_holds_no_words_and_mends_itself(
    meaning, daybook, add, found, note, monkeypatch
):
    add("a.txt", "The zeppelin is a car.")
    saved = f"{note('The doctor called.').id}-1"
    assert found("zeppelin")[0] == "a.txt"
    folder = index_folder(daybook.service)
    assert not any(b"zeppelin" in path.read_bytes() for path in folder.rglob("*") if path.is_file())
    with monkeypatch.context() as patch:
        patch.delattr(indexing, "_load")
        assert found("zeppelin")[0] == "a.txt"

    data = indexing._index(daybook.service).folder / "data"
    for damage in (
        lambda: (data / "unfinished").touch(),
        lambda: (data / "tables").write_text("Not a database, but long enough to be taken for one."),
        lambda: (data / "passages/meta.json").write_text("{"),
        lambda: shutil.rmtree(folder),
    ):
        damage()
        assert found("automobile")[0] == "a.txt"

    daybook.call(removing.edit_note, OPERATOR, saved, "The boat sank.")
    assert [hit["text"] for hit in daybook.cli("search", "doctor", "--notebook", "Digests", "--json")] == [
        "The boat sank."
    ]
    daybook.call(removing.delete_note, OPERATOR, saved)
    daybook.call(removing.delete_notebook, OPERATOR, "Team")
    daybook.call(searching.keep_current)
    assert not any((data / "vectors").read_bytes())


def test_a_search_keeps_to_its_days(meaning, daybook, add, found):
    days = []
    for name in ("a.txt", "b.txt", "c.txt"):
        add(name, "The car is red.")
        days.append(daybook.now().date())
        daybook.advance(days=1)

    assert sorted(found("automobile", "--since", str(days[1]))) == ["b.txt", "c.txt"]
    assert found("car", "--since", str(days[1]), "--until", str(days[1])) == ["b.txt"]
    assert found(f"car before:{days[1]}") == found(f"on:{days[0]} car") == ["a.txt"]
    assert found(f"after:{days[1]} car") == ["c.txt"]


def test_wrapped_lines_are_one_paragraph_and_a_whole_document_counts(add, found):
    paragraph = textwrap.fill("A sentence of some length goes here. " * 40, 70)
    assert passages.cut(f"# Title\n\n{paragraph}\n\nThe end.").texts == [
        f"# Title\n\n{paragraph}\n\nThe end."
    ]
    assert all(text.endswith(".") and len(text) > 1_000 for text in passages.cut(f"{paragraph}\n" * 3).texts)

    filler = "Nothing much is said in this sentence. " * 12
    add("spread.txt", "\n\n".join(f"{word}. {filler}" for word in ("Wing", "Flutter", "Supersonic")))
    for word in ("Wing", "Flutter", "Supersonic"):
        add(f"{word[0]}.txt", "\n\n".join([f"{word}. {filler[40:]}", filler, filler]))
    assert found("supersonic wing flutter")[0] == "spread.txt"


def test_a_query_is_only_words_in_any_script(add, found):
    add("a.txt", "Le café de Zoë")
    add("b.txt", "来週の予算会議は中止です")

    assert found('notebook:* AND ("CAFE') == ["a.txt"]
    assert found("予算") == ["b.txt"]
    assert found("?!") == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([" "], "what to search"),
        (["a", "--limit", "0"], "from 1 to"),
        (["a", "--notebook", "X"], "no notebook"),
        (["a since:2027-02-30"], "YYYY-MM-DD"),
        (["a", "--since", "2027-02-02", "--until", "2027-02-01"], "No day lies between"),
    ],
)
def test_a_search_that_makes_no_sense_says_why(daybook, arguments, cause):
    result = daybook.invoke("search", *arguments)

    assert (result.exit_code, cause in result.stderr) == (1, True)


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(
    st.lists(st.tuples(st.sampled_from(["word ", "é", "予算。", "\n\n", "# Title\n"]), st.integers(1, 4_000)))
)
def test_passages_lose_nothing_and_stay_short(pieces):
    text = "".join(piece * times for piece, times in pieces)

    texts = passages.cut(text).texts

    assert "".join("".join(texts).split()) == "".join(text.split())
    assert max(map(len, texts)) <= passages.SHORTEST + passages.LONGEST
