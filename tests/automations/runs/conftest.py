import pytest

from automations.model.execution import progress
from jobs import delivering


@pytest.fixture
def brisk(monkeypatch):
    """Waits that are real time, and not the clock's, shrink a hundredfold."""
    monkeypatch.setattr(progress, "BACKOFF_SECONDS", progress.BACKOFF_SECONDS / 100)
    monkeypatch.setattr(delivering, "PACE_SECONDS", delivering.PACE_SECONDS / 100)
