"""The log of a process that keeps running: one line an event, without secrets or what people wrote.

An exception's message and a library's own words can quote anything that passed through them: a request's body,
a model's answer, an address with a token in it. Both are left out, and the place in the code stands for them.
"""

import json
import logging
import re
import sys
import threading
import traceback
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any
from urllib.parse import unquote

from redis import RedisError

from automations.support.errors import DaybookError
from bot.settings import Settings
from jobs.tracing import current_run

OURS = ("agent", "automations", "bot", "jobs")
WITHHELD = "A library logged a message here. DAYBOOK_LOG_UNSAFE=1 shows it."
HIDDEN = "[hidden]"
MIN_SECRET = 6  # characters; hiding anything shorter would blot out ordinary words
_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSWORD")
_PASSWORD = re.compile(r"://[^/:@\s]*:(\S+)@|[?&]password=([^&\s]+)")
_ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+")  # a mail server's refusal quotes it


class Lines(logging.Formatter):
    def __init__(self, settings: Settings, *, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json
        self._unsafe = settings.daybook_log_unsafe
        self._secrets = sorted(set(_secrets(settings)), key=len, reverse=True)

    def format(self, record: logging.LogRecord) -> str:
        ours = record.name.partition(".")[0] in OURS
        line: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": self._hidden(self._message(record) if ours or self._unsafe else WITHHELD),
        }
        if run := current_run.get():
            line["run"] = run
        if ours:
            line |= getattr(record, "facts", {})
        else:
            line["at"] = f"{record.pathname}:{record.lineno}"
        if record.exc_info and (error := record.exc_info[1]):
            line["exception"] = self._hidden(self._traceback(error))
        return json.dumps(line) if self._as_json else _text(line)

    def _message(self, record: logging.LogRecord) -> str:
        if self._unsafe or not (record.args and isinstance(record.args, tuple)):
            return record.getMessage()
        return str(record.msg) % tuple(
            _said(one) if isinstance(one, BaseException) else one for one in record.args
        )

    def _traceback(self, error: BaseException) -> str:
        if self._unsafe:
            return "".join(traceback.format_exception(error))
        return "\n".join(
            f"Traceback (most recent call last):\n{''.join(traceback.format_tb(one.__traceback__))}{_named(one)}"
            for one in _chain(error, set())
        )

    def _hidden(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, HIDDEN)
        return _ADDRESS.sub(HIDDEN, text) if "@" in text else text


def start(settings: Settings) -> None:
    """Send everything that this process logs, warns of or dies of to standard error."""
    chosen = settings.daybook_log_format or ("text" if sys.stderr.isatty() else "json")
    handler = logging.StreamHandler()
    handler.setFormatter(Lines(settings, as_json=chosen == "json"))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    for package in OURS:
        logging.getLogger(package).setLevel(settings.daybook_log_level.upper())
    logging.captureWarnings(True)
    logging.raiseExceptions = False  # it would print the arguments of a line that cannot be formatted

    def died(error: BaseException | None) -> None:
        logging.getLogger(__name__).critical("Stopped by an unexpected error", exc_info=error)

    sys.excepthook = lambda _, error, __: died(error)
    threading.excepthook = lambda facts: died(facts.exc_value)


def _said(error: BaseException) -> str:
    """An error's message, if it is Daybook's or Redis's: those are about the installation, and safe to log."""
    return str(error) if isinstance(error, DaybookError | RedisError) else _named(error)


def _named(error: BaseException) -> str:
    name = type(error).__name__
    return f"{name}: {error.strerror}" if isinstance(error, OSError) and error.strerror else name


def _chain(error: BaseException | None, seen: set[int]) -> Iterator[BaseException]:
    """The exception and its causes, causes first."""
    if error is None or id(error) in seen:
        return
    seen.add(id(error))
    yield from _chain(error.__cause__ or error.__context__, seen)
    for part in error.exceptions if isinstance(error, BaseExceptionGroup) else ():
        yield from _chain(part, seen)
    yield error


def _secrets(settings: Settings) -> Iterator[str]:
    for name, value in settings.environment.items():
        found = [part for parts in _PASSWORD.findall(value) for part in parts]
        found += [*map(unquote, found), value.strip() if _SECRET_NAME.search(name) else ""]
        yield from (secret for secret in found if len(secret) >= MIN_SECRET and not secret.isdecimal())


def _text(line: dict[str, Any]) -> str:
    head = [line.pop("time"), line.pop("level").upper(), f"{line.pop('logger')}:"]
    message, exception = repr(line.pop("message"))[1:-1], line.pop("exception", None)
    text = " ".join([*head, message, *(f"{name}={value}" for name, value in line.items())])
    return f"{text}\n{exception}" if exception else text
