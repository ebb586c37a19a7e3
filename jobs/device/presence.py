"""Which runtimes are open. Each holds a lock on a file, which outlasts a laptop's sleep but not a crash."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout

from automations.support.values import new_id
from jobs.device.context import Device

# "open" fires schedules from a terminal, and "single" does one run that was asked for.
Kind = Literal["open", "background", "single"]
KINDS: tuple[Kind, ...] = ("open", "background", "single")


@contextmanager
def present(device: Device, kind: Kind) -> Iterator[str]:
    """Gives this runtime's name."""
    name = f"{kind}-{new_id()}"
    try:
        with FileLock(_path(device, name)):
            yield name
    finally:
        _path(device, name).unlink(missing_ok=True)


def alive(device: Device, name: str) -> bool:
    path = _path(device, name)
    if not path.exists():
        return False
    try:
        with FileLock(path, timeout=0), suppress(OSError):  # Windows cannot remove an open file
            path.unlink()
    except Timeout:
        return True
    return False


def anyone(device: Device, kind: Kind) -> bool:
    return any(alive(device, path.name) for path in (device.folder / "runtimes").glob(f"{kind}-*"))


def _path(device: Device, name: str) -> Path:
    return device.folder / "runtimes" / name
