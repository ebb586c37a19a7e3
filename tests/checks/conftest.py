import pytest

from tests.checks.suppliers import Suppliers


@pytest.fixture
def suppliers(daybook):
    return Suppliers(daybook)
