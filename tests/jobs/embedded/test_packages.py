"""A large package is fetched once, on first use, and a failure to fetch it says what to do."""

import tomllib
import zipfile
from pathlib import Path

import pytest

from automations.support.errors import Failure
from jobs.embedded import packages


def test_the_pins_are_those_of_the_extra():
    project = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text())["project"]

    assert sorted(project["optional-dependencies"]["embedded"]) == sorted(packages.PINS.values())


def test_a_package_that_is_absent_is_installed_once_into_the_cache(tmp_path, monkeypatch):
    monkeypatch.setitem(packages.PINS, "absent", "absent==1")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    with pytest.raises(Failure, match="Check the network"):
        packages.provided("absent", tmp_path / "cache")
    with zipfile.ZipFile(made := tmp_path / "absent-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("absent/__init__.py", "")
        wheel.writestr("absent-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: absent\nVersion: 1\n")
        wheel.writestr("absent-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("absent-1.dist-info/RECORD", "")

    folder = packages.provided("absent", tmp_path / "cache")
    made.unlink()

    assert (folder / "absent/__init__.py").exists()
    assert packages.provided("absent", tmp_path / "cache") == folder
