"""Search quality and speed, through the service, on a Redis of its own.

python -m benchmarks.search quality PATH   # a SQuAD-format file, or a folder in BEIR's layout
python -m benchmarks.search speed PATH     # words and queries come from the same kinds of data
"""

import asyncio
import csv
import json
import math
import random
import resource
import statistics
import tempfile
import time
from collections import defaultdict
from contextlib import asynccontextmanager
from pathlib import Path
from unittest.mock import patch

import click
import numpy as np
import uvloop

from automations.model.messaging.places import OPERATOR
from automations.model.workspace.documents import Incoming
from automations.notebooks import indexing, searching
from automations.notebooks.search import embedding
from automations.notebooks.search.keywords import Keywords
from bot.main import opened
from bot.settings import Settings


def collection(path):
    """Documents by id, and (query, relevance by document id)."""
    if path.is_file():
        articles = json.loads(path.read_text(encoding="utf-8"))["data"]
        paragraphs = {f"p{n}": p for n, p in enumerate(p for one in articles for p in one["paragraphs"])}
        queries = [(asked["question"], {id: 1}) for id, p in paragraphs.items() for asked in p["qas"]]
        return {id: p["context"] for id, p in paragraphs.items()}, queries

    def records(name):
        return map(json.loads, (path / name).read_bytes().splitlines())

    judged = defaultdict(dict)
    for query, id, grade in list(csv.reader((path / "qrels/test.tsv").read_text().splitlines(), "excel-tab"))[
        1:
    ]:
        if int(grade) > 0:
            judged[query][id] = int(grade)
    documents = {one["_id"]: f"{one.get('title', '')}\n\n{one['text']}" for one in records("corpus.jsonl")}
    return documents, [(q["text"], judged[q["_id"]]) for q in records("queries.jsonl") if q["_id"] in judged]


@asynccontextmanager
async def fresh():
    with tempfile.TemporaryDirectory() as home:
        async with opened(Settings.model_validate({"DAYBOOK_HOME": home, "ENVIRONMENT": {}})) as daybook:
            assert indexing.model(daybook.service).encoder(), searching.shortfall(daybook.service)
            yield daybook.service


async def add(service, documents, notebook="Library"):
    files = (Incoming(id, f"{id}.txt", "", text.encode()) for id, text in documents.items())
    outcomes = await documents.add(service, OPERATOR, notebook, files)
    assert not (refused := [outcome.words for outcome in outcomes if outcome.status == "refused"]), refused


def gain(grades):
    return sum(grade / math.log2(rank + 2) for rank, grade in enumerate(grades[:10]))


def report(name, rankings, queries):
    pairs = [(ranking, relevant) for ranking, (_, relevant) in zip(rankings, queries, strict=True)]
    recall = [statistics.mean(len(r.keys() & ids[:k]) / len(r) for ids, r in pairs) for k in (1, 5)]
    ndcg = statistics.mean(
        gain([r.get(id, 0) for id in ids]) / gain(sorted(r.values(), reverse=True)) for ids, r in pairs
    )
    print(f"{name:18} recall@1 {recall[0]:.3f}  recall@5 {recall[1]:.3f}  nDCG@10 {ndcg:.3f}")


async def quality(documents, queries):
    """The baselines rank whole documents, with the same stemmed BM25 and the same model."""
    ids = list(documents)
    keywords = Keywords()
    keywords.change([], (("all", id, row, documents[id]) for row, id in enumerate(ids)))
    found = [keywords.best(query, 10, notebooks=["all"], only=None, without=[]) for query, _ in queries]
    report("BM25 alone", [[ids[row] for row in rows] for rows in found], queries)
    async with fresh() as service:
        encoder = indexing.model(service).encoder()
        vectors = np.stack([encoder.query(text) for text in documents.values()])
        found = [np.argsort(-(vectors @ encoder.query(query)))[:10] for query, _ in queries]
        report("Embeddings alone", [[ids[row] for row in rows] for rows in found], queries)
        await add(service, documents)
        found = [await searching.search(service, OPERATOR, query, limit=10) for query, _ in queries]
        names = [list(dict.fromkeys(hit.source.removesuffix(".txt") for hit in hits)) for hits in found]
        report("Daybook", names, queries)


async def speed(documents, queries, passages):
    words, chance = " ".join(documents.values()).split(), random.Random(0)

    def made_up(count, paragraphs):
        return {
            f"d{n}": "\n\n".join(" ".join(chance.choices(words, k=100)) for _ in range(paragraphs))
            for n in range(count)
        }

    for count in (100, 1_000):
        async with fresh() as service:
            batch, began, cpu = made_up(count, 1), time.perf_counter(), time.process_time()
            await add(service, batch)
            await searching.search(service, OPERATOR, "first")
            wall, cpu = time.perf_counter() - began, time.process_time() - cpu
            print(f"Adding {count:,} documents and searching once: {wall:.2f} s ({cpu:.2f} s of CPU)")

    noise = np.random.default_rng(0)
    async with fresh() as service:
        width = len(indexing.model(service).encoder().query(""))

        def at_random(_, texts):
            return list(noise.integers(-127, 128, (len(texts), 5, width), np.int8))

        with patch.object(embedding.Encoder, "passages", at_random):
            await add(service, made_up(passages // 20, 20))
        began = time.perf_counter()
        await searching.search(service, OPERATOR, "first")
        print(
            f"Building the index of {passages:,} passages (random vectors): {time.perf_counter() - began:.1f} s"
        )
        await timed("A query, embedding it included", service, queries[:300])
        await timed(
            "A query after a change", service, queries[:20], lambda n: add(service, {f"new{n}": "New."})
        )
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MB")


async def timed(name, service, queries, before=lambda _: asyncio.sleep(0)):
    walls, cpus = [], []
    for number, (query, _) in enumerate(queries):
        await before(number)
        began, cpu = time.perf_counter(), time.process_time()
        await searching.search(service, OPERATOR, query)
        walls.append(1000 * (time.perf_counter() - began))
        cpus.append(1000 * (time.process_time() - cpu))
    median, slow = np.percentile(walls, [50, 99])
    print(f"{name}: median {median:.0f} ms ({np.median(cpus):.0f} ms of CPU), 99th percentile {slow:.0f} ms")


@click.command(help=__doc__)
@click.argument("what", type=click.Choice(["quality", "speed"]))
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@click.option("--passages", default=100_000, show_default=True)
def main(what, path, passages):
    documents, queries = collection(path)
    print(f"{len(documents):,} documents, {len(queries):,} queries")
    uvloop.run(quality(documents, queries) if what == "quality" else speed(documents, queries, passages))


if __name__ == "__main__":
    main()
