"""Many automations due in one second, on Daybook and its peers: `python -m benchmarks.burst [PART...]`."""

import argparse
import math
import resource

import uvloop

from benchmarks.burst import peers, scenarios

PARTS = ["daybook", *peers.PEERS, "memory", "large", "idle"]
LIMIT_SECONDS = 30  # for each engine's burst; stock rq is cut off by it
LARGE = 10  # times the burst
IN_FLIGHT = 1_000
STORED = 100_000


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def heading(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def engine_row(name, burst):
    late = [burst.percentile(share) for share in (0.5, 0.99)]
    row(
        name,
        *(f"{seconds:.1f} s" if math.isfinite(seconds) else f"over {burst.limit} s" for seconds in late),
        f"{burst.notes:,} in {burst.seconds:.1f} s",
        f"{burst.cpu / max(burst.notes, 1) * 1000:.1f} ms",
        f"{burst.megabytes:,.0f} MB",
    )


def verdict(measure, target, measured, met):
    row(measure, target, measured, "yes" if met else "no")


async def compare(parts, count):
    heading(f"{count:,} due at once", "Median lateness", "99th percentile", "Notes", "CPU per run", "Memory")
    ours = large = None
    if "daybook" in parts:
        ours, turn, cancel = await scenarios.burst(count, limit=LIMIT_SECONDS)
        engine_row("Daybook, a scheduler and two workers", ours)
    theirs = {}
    for peer in filter(parts.__contains__, peers.PEERS):
        theirs[peer] = await peers.burst(peer, count, limit=LIMIT_SECONDS)
        engine_row(peers.PEERS[peer][0], theirs[peer])
    if "large" in parts:
        large, *_ = await scenarios.burst(count * LARGE, limit=LIMIT_SECONDS * LARGE // 2)
        engine_row(f"Daybook, {large.count:,} due at once", large)

    heading("Measure", "Target", "Measured", "Met")
    for peer, burst in theirs.items() if ours else ():
        ratio = ours.percentile(0.99) / min(burst.percentile(0.99), burst.limit)
        measured = f"{'' if math.isfinite(burst.percentile(0.99)) else 'under '}{ratio:.2f} of it"
        verdict(f"99th percentile against {peers.PEERS[peer][0]}", "at most half", measured, ratio <= 0.5)
    if ours:
        verdict("Slowest chat turn during the burst", "starts within 1 s", f"{turn:.2f} s", turn < 1)
        verdict("Slowest cancel during the burst", "within 1 s", f"{cancel:.2f} s", cancel < 1)
    if ours and large:
        growth = (large.seconds / ours.seconds, large.megabytes / ours.megabytes)
        measured = "{:.1f} times the time to the last note, {:.1f} times the memory".format(*growth)
        met = max(growth) <= LARGE and large.notes == large.count
        verdict(f"{large.count:,} due at once", f"at most {LARGE} times each", measured, met)


async def main(parts, count):
    await compare(parts, count)
    if "memory" in parts:
        size = await scenarios.in_flight(IN_FLIGHT)
        verdict(f"One worker with {IN_FLIGHT:,} runs in flight", "under 400 MB", f"{size:.0f} MB", size < 400)
    if "idle" in parts:
        few, many = await scenarios.idle(STORED)
        for quiet, stored in ((few, "100"), (many, f"{STORED:,}")):
            worst, share = max(quiet.lateness), quiet.core_share
            measured = ", ".join(f"{late * 1000:.0f}" for late in quiet.lateness) + " ms"
            verdict(
                f"Lateness of single automations, {stored} stored", "under 250 ms", measured, worst < 0.25
            )
            verdict(f"Idle, {stored} stored", "under 2% of a core", f"{share:.1%}", share < 0.02)
        measured = f"{many.listing * 1000:.1f} ms, against {few.listing * 1000:.1f} ms with 100"
        met = many.listing < few.listing * 1.25
        verdict(f"Listing a page, {STORED:,} stored", "no slower (within a quarter)", measured, met)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--count", type=int, default=2_000)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 10_000) if most > 0 else 10_000, most))
    uvloop.run(main(options.parts or PARTS, options.count))
