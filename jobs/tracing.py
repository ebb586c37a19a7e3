"""The run that the current task is working on, so that whatever it logs can be traced to that run."""

from contextvars import ContextVar

current_run: ContextVar[str | None] = ContextVar("current_run", default=None)
