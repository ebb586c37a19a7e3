import pytest

from bot import main

HEALTH, NEWS, QUESTIONS = (
    "Weekly health and spend report",
    "What is new in the documents",
    "Unanswered questions",
)


@pytest.fixture
def start_up(daybook):
    """What each long-running process does first."""
    return lambda: daybook.run(main.stage_builtins(daybook.opened))


@pytest.fixture
def declare(daybook, tmp_path):
    """Write a file in the operator's folder."""
    folder = tmp_path / "home" / "builtins"
    folder.mkdir(parents=True)

    def write(id="tidy", head='surfaces = ["cloud"]', when="0 7 * * *", instruction="Say hello.", spec=""):
        path = folder / f"{id}.toml"
        path.write_text(
            f'id = "{id}"\n{head}\n[spec]\nname = "{id.title()}"\nschedule = {{ when = "{when}" }}\n{spec}\n'
            f'[[spec.tasks]]\ninstruction = "{instruction}"\n'
        )
        return path

    return write
