"""Tells a process that a run started it, so that runs cannot make or change automations."""

import os

from automations.device.records import DeviceRun
from automations.support.errors import Forbidden
from jobs.device.context import Device

MARK = "DAYBOOK_DEVICE_RUN"  # in a run's environment: the name of its runtime


def runtime_above(device: Device) -> str | None:
    """The runtime whose run this process belongs to."""
    if marked := os.environ.get(MARK):
        return marked
    # An agent may clear the environment of its MCP servers and shell commands, but it is still their ancestor.
    for automation in device.store.awake(device.clock()):
        for id in automation.active:
            if (run := device.store.get(DeviceRun, id)) and run.process:
                from jobs.device.processes import is_ancestor

                if is_ancestor(run.process):
                    return run.runtime
    return None


def refuse(device: Device) -> None:
    if runtime_above(device):
        raise Forbidden("An unattended run may list this device's automations, and nothing more.")
