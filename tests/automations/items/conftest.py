import pytest

from tests.automations.items.desk import Desk


@pytest.fixture
def desk(daybook, slack, team, model):
    return Desk(daybook, slack, team, model)
