"""A check's limits, which no spec can change."""

from datetime import timedelta

MAX_TOOL_CALLS = 32
WRITE_AFTER = timedelta(minutes=5)  # it then writes its report from what it has
TIME_LIMIT = timedelta(minutes=7)
LOCAL_FACTOR = 4  # a CPU reads and writes far more slowly, and serves one request at a time


def allowed(limit: timedelta, *, local: bool) -> timedelta:
    return limit * LOCAL_FACTOR if local else limit
