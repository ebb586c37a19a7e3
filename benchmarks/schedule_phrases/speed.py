"""Times the schedule code, as CPU seconds: `python -m benchmarks.schedule_phrases.speed`."""

import resource
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from zoneinfo import ZoneInfo

from croniter import croniter

from automations.schedule import Schedule, check, next_after, read
from automations.support.errors import Invalid
from benchmarks.schedule_phrases.labels import HOME, NOW

BURST = 20_000
AWKWARD = [
    "x" * 1_000_000,
    "1st, " * 799,
    "1, " * 1333,
    "mon " * 999,
    "a " * 1999,
    "0 9 30 2 *",
    "UTC " * 999,
]


def report(name, work):
    began = time.process_time()
    work()
    print(f"{name}: {time.process_time() - began:.3f} s")


def cold(phrase):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(
        [Path(sys.executable).with_name("daybook"), "when", phrase], check=True, capture_output=True
    )
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def answer(text):
    with suppress(Invalid):
        check(read(text, zone=HOME, now=NOW).schedule, NOW)


def main():
    for phrase in ("every weekday at 9", "0 9 * * 1-5", "weekdays at 9 except US holidays"):
        print(f"daybook when {phrase!r}: {statistics.median(cold(phrase) for _ in range(5)):.3f} s")
    lines = [f"{n % 60} {n // 60 % 24} {n // 1440 + 1} * *" for n in range(BURST)]
    different = [read(line, zone=HOME, now=NOW).schedule for line in lines]
    equal = [Schedule.model_validate_json(different[0].model_dump_json()) for _ in lines]
    local = NOW.astimezone(ZoneInfo(HOME))
    report(f"{BURST} equal schedules", lambda: [next_after(schedule, NOW) for schedule in equal])
    report(f"{BURST} different schedules", lambda: [next_after(schedule, NOW) for schedule in different])
    report("the same with croniter alone", lambda: [croniter(line, local).get_next() for line in lines])
    for text in AWKWARD:
        report(f"{len(text)} characters of {text[:10]!r}", lambda text=text: answer(text))


if __name__ == "__main__":
    main()
