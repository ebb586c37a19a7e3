"""Reads the shipped built-ins and the operator's. It needs no Redis, so that a device can use it too."""

from datetime import UTC, datetime
from pathlib import Path

from pydantic import ValidationError

from automations import schedule as schedules
from automations.model.definition import device_lane
from automations.model.definition.declaration import Declaration, Surface
from automations.model.definition.parsing import explained
from automations.support.errors import Invalid
from automations.support.toml_files import read_toml

SHIPPED = Path(__file__).with_name("shipped")


def load(folder: Path | None, surface: Surface) -> list[Declaration]:
    """Those that appear on this surface. One in `folder` replaces the shipped one with the same id."""
    found = _declared(SHIPPED) | (_declared(folder) if folder else {})
    return [one for one in found.values() if surface in one.surfaces]


def _declared(folder: Path) -> dict[str, Declaration]:
    if not folder.is_dir():
        raise Invalid(f"{folder} is not a folder. Check DAYBOOK_BUILTINS.")
    found: dict[str, Declaration] = {}
    paths: dict[str, Path] = {}
    for path in sorted(folder.glob("[!.]*.toml")):  # editors and macOS leave hidden files beside others
        one = _read(path)
        if (first := paths.setdefault(one.id, path)) != path:
            raise Invalid(f'{path}: {first.name} already has the id "{one.id}". Give each its own.')
        found[one.id] = one
    return found


def _read(path: Path) -> Declaration:
    try:
        declaration = Declaration.model_validate(read_toml(path))
        _check(declaration)
    except ValidationError as error:
        raise Invalid(f"{path}: {explained(error)}") from None
    except (Invalid, OSError, ValueError, RecursionError) as error:
        raise Invalid(f"{path}: {error}") from None
    # TOML has dates and times, which the store would give back as text and so make look changed.
    return Declaration.model_validate_json(declaration.model_dump_json())


def _check(declaration: Declaration) -> None:
    now = datetime.now(UTC)
    spec = declaration.read(zone="UTC", now=now)
    if spec.schedule is None or spec.schedule.one_off:
        raise Invalid('spec.schedule: a built-in repeats. Give one, such as { when = "0 9 * * 1" }.')
    if schedules.next_after(spec.schedule, now):  # one that has run its course must not stop a start-up
        schedules.check(schedules.anchored(spec.schedule, now, None), now, shortest_gap=spec.shortest_gap)
    if "device" in declaration.surfaces and (fault := next(device_lane.faults(spec), None)):
        raise Invalid(f'{fault} For the cloud alone, say surfaces = ["cloud"].')
