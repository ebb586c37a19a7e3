"""The device lane's wiring, apart from `bot.main` because it needs no Redis, Slack or model."""

import logging
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

from automations.device.records import DeviceAutomation, DeviceRun, Project
from automations.manage.declared.loading import load
from automations.model.definition import device_lane
from automations.model.execution.runs import status_words
from automations.model.messaging.words import moment, zoned_moment
from automations.support.errors import Invalid
from automations.support.toml_files import read_toml
from bot.json_views import AutomationView, RunDetail
from bot.settings import Settings
from jobs.device import builtins, environment
from jobs.device.context import Device, folder_in
from jobs.device.store import Store

log = logging.getLogger(__name__)


@contextmanager
def opened_device(settings: Settings, *, stage: bool = True) -> Iterator[Device]:
    with closing(Store(folder_in(settings.home) / "device.db")) as store:
        device = Device(
            home=settings.home,
            store=store,
            timezone=settings.timezone,
            environment=environment.for_agents(
                os.environ,
                also=settings.daybook_device_pass_env.replace(",", " ").split(),
                never=_secret_names(settings),
            ),
            background_allowed=settings.daybook_device_background,
        )
        if stage:
            try:
                builtins.stage(device, load(settings.builtins, "device"))
            except Invalid as error:  # an operator's slip must not stop the person's own automations
                log.warning("The built-ins were left as they were. %s", error)
        yield device


def _secret_names(settings: Settings) -> set[str]:
    """Every one of Daybook's settings, and the variables that its catalogue takes keys from."""
    names = {name.upper() for name in Settings.model_fields}
    path = settings.daybook_catalogue or settings.home / "models.toml"
    with suppress(
        OSError, ValueError, AttributeError, TypeError
    ):  # a catalogue that is unusable holds no key
        models = read_toml(path).get("models", [])
        names |= {model.get("key_variable") for model in models}
    return names


def automation_json(device: Device, automation: DeviceAutomation) -> dict[str, Any]:
    spec, published = automation.spec, automation.published
    project = device.store.get(Project, automation.project)
    last = device.store.runs(automation.id, 1)
    return {
        **AutomationView.of(automation).as_json(),
        "description": spec.description,
        "prompt": spec.tasks[0].instruction,
        "model": spec.model,
        "runs_with": "A custom command" if automation.command else device_lane.agent_words(spec),
        "may_edit": automation.may_edit,
        "timeout_seconds": spec.timeout_seconds,
        "max_retries": spec.max_retries,
        "if_running": spec.if_running,
        "project": project and project.name,
        "folder": project and str(project.folder),
        "origin": automation.origin,
        "shared_by": automation.requester.label if automation.origin == "shared" else None,
        "sharing": published and published.status,
        "last_run": run_json(last[0]) if last else None,
    }


def run_json(run: DeviceRun) -> dict[str, Any]:
    attempts = sum(len(task.attempts) for task in run.tasks)
    return RunDetail.of(run).as_json() | {"status": run.outcome, "attempts": attempts}


def standing(automation: DeviceAutomation) -> str:
    if automation.next_run:
        return f"On. Next run: {zoned_moment(automation.next_run, automation.zone)}"
    if automation.on:
        return "On, with no scheduled run left" if automation.spec.schedule else "On, on demand"
    return f"Off. {automation.status_reason or ''}".strip(". ")


def headline(ended: DeviceRun) -> str:
    line = f"{ended.spec.name}, due {moment(ended.due, ended.zone)}: {status_words(ended.outcome)}."
    return f"{line} {ended.reason}" if ended.reason else line
