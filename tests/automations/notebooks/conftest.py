import pytest

from automations.manage import controls
from automations.model.messaging.places import OPERATOR
from automations.model.workspace.documents import Incoming
from automations.notebooks import documents


@pytest.fixture
def daybook(daybook):
    daybook.env["DAYBOOK_EMBEDDINGS"] = "off"
    return daybook


@pytest.fixture
def add(daybook):
    def add(path, content, notebook="Team", actor=OPERATOR, origin=None):
        folder, _, name = path.rpartition("/")
        data = content.encode() if isinstance(content, str) else content
        return daybook.call(documents.add, actor, notebook, [Incoming(origin or path, name, folder, data)])[0]

    return add


@pytest.fixture
def found(daybook):
    """The names of what `daybook search` finds, best first."""
    return lambda *arguments: [hit["source"] for hit in daybook.cli("search", *arguments, "--json")]


@pytest.fixture
def note(daybook, model):
    """Has a run save a note, and gives the run."""
    saved = []

    def note(text, notebook="Digests"):
        if not saved:
            saved.append(daybook.save(tasks=[{"instruction": "Write.", "save_to": notebook}]))
            daybook.start("worker")
        model.script(text)
        before = len(daybook.runs())
        daybook.call(controls.run_now, OPERATOR, "Digest")
        return daybook.wait_for_run(count=before + 1)

    return note
