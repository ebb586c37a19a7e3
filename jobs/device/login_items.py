"""The entry that starts a command when the person logs in, in each system's own form."""

import os
import plistlib
import re
import sys
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path

from automations.support.errors import Invalid


def path(home: Path, platform: str = sys.platform) -> Path:
    """Each data folder has an item of its own."""
    name = f"daybook-{sha256(os.fsencode(home)).hexdigest()[:8]}"
    if platform == "darwin":
        return Path.home() / "Library" / "LaunchAgents" / f"{name}.plist"
    if platform == "win32":
        roaming = Path(os.environ.get("APPDATA") or Path.home() / "AppData" / "Roaming")
        return roaming / "Microsoft" / "Windows" / "Start Menu" / "Programs" / "Startup" / f"{name}.cmd"
    return (
        Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "autostart" / f"{name}.desktop"
    )


def register(home: Path, command: Sequence[str], platform: str = sys.platform) -> Path:
    """`command` has to start the runtime apart from itself, and return."""
    if not all(word.isprintable() for word in command):
        raise Invalid("A login item cannot name a folder with a control character in it. Move DAYBOOK_HOME.")
    item = path(home, platform)
    if platform == "darwin":
        # Without the last key, launchd ends whatever the command leaves running.
        agent = {
            "Label": item.stem,
            "ProgramArguments": command,
            "RunAtLoad": True,
            "AbandonProcessGroup": True,
        }
        content = plistlib.dumps(agent)
    elif platform == "win32":
        line = " ".join(f'"{word.replace("%", "%%")}"' for word in command)
        content = f"@echo off\r\nchcp 65001 >nul\r\n{line}\r\n".encode()
    else:
        line = " ".join(map(_desktop_argument, command))
        content = f"[Desktop Entry]\nType=Application\nName=Daybook\nExec={line}\nTerminal=false\n".encode()
    item.parent.mkdir(parents=True, exist_ok=True)
    item.write_bytes(content)
    return item


def _desktop_argument(word: str) -> str:
    """The Desktop Entry specification escapes twice: inside the quotes, then backslashes as in any value."""
    quoted = re.sub(r'(["`$\\])', r"\\\1", word)
    return '"' + quoted.replace("\\", "\\\\").replace("%", "%%") + '"'
