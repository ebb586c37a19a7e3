import pytest

from tests.bot.slack.scene import Scene


@pytest.fixture
def scene(daybook, slack, model, team):
    return Scene(daybook, slack, model, team)
