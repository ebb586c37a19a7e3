import pytest

from tests.bot.mcp.client import Served, new_key


@pytest.fixture
def served(daybook):
    with Served(daybook) as served:
        yield served


@pytest.fixture
def read(daybook):
    return new_key(daybook, "read")


@pytest.fixture
def write(daybook):
    return new_key(daybook, "write")
