"""One burst, measured in the same way for every engine."""

import asyncio
import math
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil

from benchmarks.rig import until

MEGABYTE = 2**20


@dataclass
class Burst:
    count: int
    lateness: list[float]  # sorted; infinite for what had not reached the model when time was up
    limit: float
    notes: int
    seconds: float  # until the last note
    cpu: float  # seconds, over all processes and Redis
    megabytes: float  # at the peak, over all processes and Redis

    def percentile(self, share):
        return self.lateness[math.ceil(share * self.count) - 1]


def family(processes):
    parents = [psutil.Process(process.pid) for process in processes]
    return [*parents, *(child for parent in parents for child in parent.children(recursive=True))]


def cpu_seconds(processes):
    return sum(sum(process.cpu_times()[:2]) for process in family(processes))


def megabytes(processes):
    """Pages that forked workers share are counted once, where the system can tell."""
    total = 0
    for process in family(processes):
        with suppress(psutil.NoSuchProcess):
            memory = process.memory_full_info()
            total += getattr(memory, "pss", memory.rss)
    return total / MEGABYTE


async def measure(rig, model, due, count, notes, *, limit):
    """`notes` says how many have been stored."""
    if time.time() > due - 0.5:
        raise SystemExit("Saving the schedules took until they were due. Try again on a quieter machine.")
    await asyncio.sleep(due - 0.3 - time.time())
    cpu, arrived = cpu_seconds(rig.processes), model.arrived["burst"]
    await until(lambda: len(arrived) >= count, limit)
    peak = await asyncio.to_thread(megabytes, rig.processes)
    await until(lambda: notes() >= count, due + limit - time.time())
    seconds, cpu = time.time() - due, cpu_seconds(rig.processes) - cpu
    lateness = sorted(arrived.get(number, math.inf) - due for number in range(count))
    return Burst(count, lateness, limit, notes(), seconds, cpu, max(peak, megabytes(rig.processes)))
