"""Page watches on pairs of versions, beside a plain comparison of visible text; and many unchanged watches."""

import argparse
import asyncio
import tempfile
import time
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import cycle
from pathlib import Path

from aiohttp import web
from inscriptis import get_text

from automations.connections.watching import checking
from automations.model.workspace.web import Web
from automations.support.errors import Failure
from benchmarks.watches import second_set
from benchmarks.watches.pairs import LAYOUTS, PAIRS, PROSE
from tests.harness import Daybook, RedisServer, wait_for
from tests.standins.model import Model
from tests.standins.web import Site


def serve(site, path, versions, media_type):
    turns = cycle(versions)

    async def handler(_):
        return web.Response(text=next(turns), content_type=media_type)

    return site.add(path, handler)


async def daybook_says(site, pair):
    """Two checks an hour apart, with nothing learned beforehand."""
    reach, now, copy = Web(allowed_hosts=(site.host,)), datetime.now(UTC), None
    for versions in ([pair.before], pair.after):
        url, now = serve(site, "/page", versions, pair.media_type), now + timedelta(hours=1)
        try:
            checked = await checking.check(reach, url, None, "Say what changed.", copy, now)
        except Failure:
            return "failed"
        copy = checked.copy
    return "quiet" if checked.before is None else "alert"


def plain_says(pair):
    """inscriptis's text with spacing ignored. Anything but HTML is compared as it is."""
    texts = (get_text(one) if pair.media_type == "text/html" else one for one in (pair.before, pair.after[0]))
    return "quiet" if len({"".join(text.split()) for text in texts}) == 1 else "alert"


async def compare(pairs):
    right = {"change": "alert", "noise": "quiet", "unreadable": "failed"}
    counts = Counter()
    with Site() as site:
        for pair in pairs:
            ours = await daybook_says(site, pair)
            counts.update([("Daybook", pair.truth, ours), ("Plain text", pair.truth, plain_says(pair))])
            if ours != right[pair.truth]:
                print(f"Wrong: {pair.name} ({pair.truth}) was {ours}")
    print("| | Pairs | Alerted | Called unchanged | Failed read |\n|---|---|---|---|---|")
    for truth in right:
        for side in ("Daybook", "Plain text"):
            cells = [counts[side, truth, said] for said in right.values()]
            print(f"| {side}: {truth} | {sum(cells)} | {' | '.join(map(str, cells))} |")


def crowd(count):
    """Each page is 30 KB, has no ETag, and has a new token in its markup every time, so each is parsed."""
    with tempfile.TemporaryDirectory() as folder, Site() as site, Model() as model:
        redis = RedisServer(folder, fsync="everysec")
        env = {"DAYBOOK_HOME": folder, "REDIS_URL": redis.url, "DAYBOOK_ALLOWED_HOSTS": site.host}
        env |= {"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": model.key, "DAYBOOK_MODEL": "scripted"}

        async def page(request):
            slot = f'<p>{request.query["n"]}</p><input type="hidden" value="{time.time()}">{PROSE * 90}'
            return web.Response(text=LAYOUTS["article"].replace("SLOT", slot), content_type="text/html")

        url, names = site.add("/page", page), [f"Watch {n}" for n in range(count)]
        try:
            with closing(Daybook(env | {"DAYBOOK_EMBEDDINGS": "off"}, Path(folder))) as daybook:
                for n, name in enumerate(names):
                    task = {"instruction": "Say what changed.", "watch": [f"{url}?n={n}"]}
                    daybook.save(name=name, tasks=[task], schedule={"when": "daily at 9"})
                daybook.start()
                for number, what in enumerate(("First copies", "Unchanged"), 1):
                    started = time.monotonic()
                    daybook.move_to(daybook.show(names[-1]).next_run)
                    wait_for(lambda n=number: time.sleep(0.2) or len(site.visits) >= n * count, 300)
                    runs = [daybook.wait_for_run(name, number) for name in names]
                    seconds = max((run.ended_at - run.due).total_seconds() for run in runs)
                    assert seconds <= time.monotonic() - started + 1
                    quiet = sum(run.quiet for run in runs)
                    print(
                        f"{what}: {quiet} of {count} quiet, {len(model.requests)} model calls, {seconds:.1f} s"
                    )
        finally:
            redis.kill()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--watches", type=int, help="time this many unchanged watches instead")
    parser.add_argument("--second-set", action="store_true", help="compare the second set of pairs")
    options = parser.parse_args()
    crowd(options.watches) if options.watches else asyncio.run(
        compare(second_set.PAIRS if options.second_set else PAIRS)
    )
