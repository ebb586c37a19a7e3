"""A real morning, under Slack's rate tiers and a provider's limits: `python -m benchmarks.morning [SCENARIO...]`.

Each scenario has stand-ins and a Redis of its own, and runs in real time. All of them take about an hour.
"""

import argparse
import math
import sys
from concurrent.futures import ProcessPoolExecutor

from benchmarks.morning.scenarios import SCENARIOS

HEADINGS = [
    "Scenario",
    "Posted",
    "Complete",
    "Last post",
    "Target",
    "Met",
    "Allowance",
    "Catch me up",
    "Approve",
]


def measure(name):
    from benchmarks.morning import baseline, ours

    return (baseline if name == "baseline" else ours).morning(SCENARIOS[name])


def row(morning):
    scenario, limited = morning.scenario, morning.scenario.target_seconds is None
    return [
        scenario.title,
        f"{morning.posted:,} of {scenario.digests:,}",
        f"{morning.complete:,}",
        f"{morning.seconds:,.1f} s"
        + (f", {morning.seconds / morning.allowed:.2f} of the limit's" if limited else ""),
        f"{morning.target:,.1f} s" if math.isfinite(morning.target) else "No part twice",
        "yes" if morning.met else "no",
        f"{morning.held:.1f} s" if morning.answers else "",
        _slowest([seconds for seconds, _ in morning.answers]),
        _slowest(morning.approvals),
    ]


def details(morning):
    calls = ", ".join(f"{count:,} {method}" for method, count in morning.calls.most_common())
    lines = [
        f"{morning.scenario.title}:",
        f"From the slot on, {sum(morning.reads) / len(morning.reads):.2f} reads of a channel on average, "
        f"{morning.reads[0]} of #eng and at most {max(morning.reads[1:], default=0)} of another. Calls: {calls}.",
        f"{morning.refused:,} requests were turned away, {morning.repeated} answered twice and "
        f"{morning.doubled} posts doubled. The Owner had {morning.notices} notices of an outage. "
        f"{morning.errors} errors were logged.",
        *(f"Chat, after {seconds:.1f} s: {text[:160]!r}" for seconds, text in morning.answers),
    ]
    return "\n  ".join(lines)


def _slowest(seconds):
    return f"{max(seconds):.1f} s" if seconds else ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(SCENARIOS)}; all by default")
    parser.add_argument("--at-once", type=int, default=3, help="they mostly wait, and each needs about 1 GB")
    options = parser.parse_args()
    if unknown := set(options.names) - set(SCENARIOS):
        parser.error(f"no such scenario: {', '.join(unknown)}")
    print(f"| {' | '.join(HEADINGS)} |\n{'| --- ' * len(HEADINGS)}|", flush=True)
    mornings = []
    with ProcessPoolExecutor(options.at_once) as pool:
        for morning in pool.map(measure, options.names or SCENARIOS):
            mornings.append(morning)
            print(f"| {' | '.join(row(morning))} |", flush=True)
    print("", *map(details, mornings), sep="\n")
    sys.exit(not all(one.met for one in mornings if one.scenario != SCENARIOS["baseline"]))


if __name__ == "__main__":
    main()
