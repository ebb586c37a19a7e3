"""Scores the schedule reader: `python -m benchmarks.schedule_phrases [FILE...]`."""

import sys
from collections import Counter
from pathlib import Path

from benchmarks.schedule_phrases.labels import ROUNDS, cases, verdict

if __name__ == "__main__":
    for path in [Path(name) for name in sys.argv[1:]] or ROUNDS:
        tally = Counter()
        for phrase, label in cases(path):
            tally[outcome := verdict(phrase, label)] += 1
            if outcome != "right":
                print(f"  {outcome}: {phrase}")
        print(f"{path.name}: {tally['right']} right, {tally['refused']} refused, {tally['wrong']} wrong")
