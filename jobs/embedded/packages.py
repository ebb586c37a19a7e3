"""Large packages that only some installations use. Each goes to the cache folder when it is first needed.

Both are needed just before a download of another kind, so this asks nothing more of the network.
"""

import subprocess
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from automations.support.errors import Failure

# By module. The `embedded` extra in pyproject.toml has the same pins, for installing them ahead of time.
PINS = {"rattler": "py-rattler==0.30.0", "xllamacpp": "xllamacpp==2026.10.11549"}


def provided(module: str, cache: Path) -> Path:
    """The folder from which it can be imported."""
    if (installed := find_spec(module)) and installed.origin:
        return Path(installed.origin).parents[1]
    name = PINS[module].replace("==", "-")
    folder = cache.absolute() / "packages" / f"{name}-{sysconfig.get_config_var('SOABI')}"
    if not folder.exists():
        try:
            _install(PINS[module], folder)
        except (OSError, subprocess.CalledProcessError) as error:
            cause = (getattr(error, "stderr", None) or str(error)).strip().rpartition("\n")[2]
            raise Failure(
                f"{PINS[module]} could not be installed into {folder.parent}: {cause}\n"
                "Check the network and pip's settings, or install that package beside Daybook."
            ) from error
    return folder


def _install(requirement: str, folder: Path) -> None:
    from filelock import FileLock

    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"), TemporaryDirectory(dir=folder.parent) as scratch:
        if folder.exists():
            return
        print(f"Installing {requirement} (about 40 MB, once)...", file=sys.stderr)
        # -P keeps the current folder off the import path.
        pip = [sys.executable, "-P", "-m", "pip", "install", "--disable-pip-version-check", "--no-deps"]
        subprocess.run(
            [*pip, "--target", f"{scratch}/unpacked", requirement],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=True,
        )
        Path(scratch, "unpacked").rename(folder)
