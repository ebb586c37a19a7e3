"""Thousands of slots under faults, then an audit: `python -m benchmarks.chaos`. It takes about six minutes."""

import argparse
import sys

import uvloop

from benchmarks.chaos.trial import CADENCE_SECONDS, Plan, trial

SHOWN = 30

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--automations", type=int, default=1_700)
    parser.add_argument("--firings", type=int, default=3, help="of each automation, a minute apart")
    options = parser.parse_args()
    plan = Plan(options.seed, options.automations, options.firings, spread=CADENCE_SECONDS, gap=1.5)
    tally, wrong = uvloop.run(trial(plan))
    print(f"| Seed {plan.seed}, {plan.automations * plan.firings:,} slots | Count |\n| --- | --- |")
    for name, count in sorted(tally.items(), key=lambda item: item[0].lower()):
        print(f"| {name[0].upper()}{name[1:]} | {count:,} |")
    print(f"| Lost, doubled or otherwise wrong | {len(wrong)} |", *wrong[:SHOWN], sep="\n")
    sys.exit(bool(wrong))
