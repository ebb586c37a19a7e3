import pytest

from tests.automations.checks.suppliers import Suppliers


@pytest.fixture
def suppliers(daybook):
    return Suppliers(daybook)
