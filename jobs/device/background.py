"""Background running: a runtime with no terminal, which a login item brings back."""

import os
import subprocess
from datetime import timedelta
from pathlib import Path

from automations.support.errors import Failure, Forbidden
from jobs.device import login_items
from jobs.device.context import Device

IDLE = timedelta(minutes=3)  # time enough to switch one automation off and another on
MAX_LOG_BYTES = 2**20
WITHHELD = "Background running is withheld on this device by DAYBOOK_DEVICE_BACKGROUND=off."


def is_on(device: Device) -> bool:
    return device.background_allowed and device.store.preferences().background


def switch_on(device: Device) -> Path:
    """Register the login item, start the runtime, and return the item's path."""
    if not device.background_allowed:
        raise Forbidden(WITHHELD)
    try:
        item = login_items.register(device.home, device.command("background", "start"))
    except OSError as error:
        raise Failure(f"The login item could not be written: {error}.") from error
    device.store.prefer(background=True, search_path=os.environ.get("PATH"))
    device.log("switched on", "Background running", str(item))
    start(device)
    return item


def switch_off(device: Device) -> None:
    """The runtime sees this within a second, cancels its runs and leaves."""
    device.store.prefer(background=False, search_path=None)
    login_items.path(device.home).unlink(missing_ok=True)
    device.log("switched off", "Background running")


def wake(device: Device) -> None:
    """Call after any change, since the runtime may have retired for want of work."""
    if not device.store.preferences().background:
        return
    if not device.background_allowed:  # the login item may never be given that setting
        switch_off(device)
    elif device.store.anything_to_do():
        start(device)


def start(device: Device) -> None:
    from jobs.device import presence, processes

    if not is_on(device) or presence.anyone(device, "background"):
        return
    # It reads no `.env` file, so it could not tell which variables are secrets. It is given none of them.
    environment = {**device.environment, "DAYBOOK_DEVICE_PASS_ENV": " ".join(device.environment)}
    if search_path := device.store.preferences().search_path:
        environment["PATH"] = search_path
    path = device.folder / "background.log"
    with path.open("ab") as log:
        if log.tell() > MAX_LOG_BYTES:
            log.truncate(0)
        subprocess.Popen(
            device.command("background", "serve"),
            cwd=device.folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            **processes.own_group(),
        )


async def serve(device: Device) -> None:
    """Be the background runtime, until it is switched off or has had nothing scheduled for a while."""
    from filelock import FileLock, Timeout

    from jobs.device import runtime

    needed = device.clock()

    def over() -> bool:
        nonlocal needed
        if device.store.anything_to_do():
            needed = device.clock()
        return not is_on(device) or device.clock() - needed >= IDLE

    while not over():
        try:
            with FileLock(device.folder / "background.lock", timeout=1):
                async with runtime.opened(device, "background") as running:
                    await running.keep_time(over)
        except Timeout:
            return
        # Going round again catches a change that was made as it left, by someone who saw it still there.
