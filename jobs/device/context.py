"""What everything on a device is given."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from automations.device.records import AuditEntry
from jobs.device.store import Store


@dataclass
class Device:
    home: Path
    store: Store
    timezone: str
    environment: Mapping[str, str]  # for a coding agent, so none of Daybook's secrets is in it
    background_allowed: bool = True
    clock: Callable[[], datetime] = partial(datetime.now, UTC)  # noqa: RUF009

    @property
    def folder(self) -> Path:
        return folder_in(self.home)

    def command(self, *arguments: str) -> list[str]:
        """`daybook device ...` for another program to start, whatever its folder and environment."""
        script = Path(sys.executable).with_name("daybook.exe" if sys.platform == "win32" else "daybook")
        program = script if script.exists() else Path(sys.argv[0]).absolute()
        return [str(program), "device", "--home", str(self.home), *arguments]

    def log(self, action: str, subject: str, detail: str = "") -> None:
        self.store.log(AuditEntry(at=self.clock(), action=action, subject=subject, detail=detail))


def folder_in(home: Path) -> Path:
    return home / "device"
