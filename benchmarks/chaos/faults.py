"""The faults, done to the processes and the Redis that the rig started."""

import asyncio
import random
import signal
import time
from collections import Counter
from contextlib import suppress

import redis

from automations.store.agendas import LEASE
from jobs import doorbell

KINDS = ["scheduler", "scheduler", "worker", "worker", "bot"]
SCHEDULED = "rq:scheduler:scheduled_jobs"
QUEUES = [f"rq:queue:{doorbell.queue_name(agenda)}" for agenda in doorbell.AGENDAS]


class Faults:
    def __init__(self, rig, model, seed):
        self._model = model
        self.rig, self.chance, self.done = rig, random.Random(seed), Counter()
        self.processes = [rig.spawn("daybook", kind) for kind in KINDS]
        self._busy = set()  # under a fault now: a process's index, "redis" or "model"

    async def inflict(self, seconds, *, gap, long_ones):
        """Deal faults from a shuffled deck for this long, and return once all have been undone."""
        deck = [
            (self._kill, "scheduler"),
            (self._kill, "worker"),
            (self._pause, "scheduler"),
            (self._pause, "worker"),
            (self._restart_redis,),
        ]
        deck += [
            (self._kill, "bot"),
            (self._pause, "bot"),
            (self._delete_jobs,),
            (self._double_jobs,),
            (self._outage,),
        ]
        end, hand = time.monotonic() + seconds, []
        async with asyncio.TaskGroup() as faults:
            while time.monotonic() < end:
                hand = hand or self.chance.sample(deck, len(deck))
                fault, *first = hand.pop()
                target = [self.chance.choice([i for i, k in enumerate(KINDS) if k == kind]) for kind in first]
                long = long_ones and self.chance.random() < 0.3
                lasts = self.chance.uniform(0.1, 2 * gap) + long * (LEASE.total_seconds() + 1)
                faults.create_task(fault(lasts, *target))
                await asyncio.sleep(self.chance.uniform(0, 2 * gap))

    def crashed(self):
        return [
            kind for kind, process in zip(KINDS, self.processes, strict=True) if process.poll() is not None
        ]

    def _free(self, target):
        """A process that has died by itself is left alone, for `crashed` to find."""
        if target in self._busy or (isinstance(target, int) and self.processes[target].poll() is not None):
            return False
        self._busy.add(target)
        return True

    async def _kill(self, seconds, index):
        if self._free(index):
            self.done[f"{KINDS[index]}s killed"] += 1
            self.rig.kill(self.processes[index])
            await asyncio.sleep(seconds % LEASE.total_seconds())
            self.processes[index] = self.rig.spawn("daybook", KINDS[index])
            self._busy.remove(index)

    async def _pause(self, seconds, index):
        if self._free(index):
            self.done[f"{KINDS[index]}s paused{_beyond_a_lease(seconds)}"] += 1
            self.processes[index].send_signal(signal.SIGSTOP)
            await asyncio.sleep(seconds)
            self.processes[index].send_signal(signal.SIGCONT)
            self._busy.remove(index)

    async def _restart_redis(self, seconds):
        if self._free("redis"):
            self.done[f"Redis killed{_beyond_a_lease(seconds)}"] += 1
            self.rig.kill(self.rig.server)
            await asyncio.sleep(seconds)
            await asyncio.to_thread(self.rig.start_redis)
            self._busy.remove("redis")

    async def _outage(self, seconds):
        if self._free("model"):
            self.done["provider outages"] += 1
            self._model.go_down(seconds)
            await asyncio.sleep(seconds)
            self._busy.remove("model")

    async def _delete_jobs(self, seconds):
        async for client, queue, id in self._jobs(seconds):
            client.lrem(queue, 0, id)
            self.done["jobs deleted"] += client.delete(b"rq:job:" + id)

    async def _double_jobs(self, seconds):
        seen = set()
        async for client, queue, id in self._jobs(seconds):
            if id not in seen:
                seen.add(id)
                client.rpush(queue, id)
                self.done["jobs doubled"] += 1

    async def _jobs(self, seconds):
        """Every job that is seen queued or scheduled in this time, with its queue."""
        client, end = self.rig.redis, time.monotonic() + seconds % LEASE.total_seconds()
        while time.monotonic() < end:
            found = []
            with suppress(redis.ConnectionError):
                if "redis" not in self._busy:
                    found = [(queue, id) for queue in QUEUES for id in client.lrange(queue, 0, -1)]
                    found += [(QUEUES[0], id) for id in client.zrange(SCHEDULED, 0, -1)]
            for queue, id in found:
                yield client, queue, id
            await asyncio.sleep(0.05)


def _beyond_a_lease(seconds):
    return " for longer than a lease" if seconds > LEASE.total_seconds() else ""
