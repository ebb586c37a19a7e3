"""Search quality and speed, through the service, on a Redis of its own.

python -m benchmarks.search quality PATH   # a SQuAD-format file, or a folder in BEIR's layout
python -m benchmarks.search speed PATH     # words and queries come from the same kinds of data
"""

import asyncio
import csv
import json
import math
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import asynccontextmanager
from datetime import timedelta
from pathlib import Path
from unittest.mock import patch

import click
import numpy as np
import uvloop

from automations.model.messaging.places import OPERATOR
from automations.model.workspace.documents import Incoming
from automations.model.workspace.notebooks import Note, shared_notebook
from automations.notebooks import indexing, searching
from automations.notebooks.documents import add as add_documents
from automations.notebooks.search import embedding
from automations.notebooks.search.folder import index_folder
from automations.notebooks.search.keywords import Keywords, Owner, Scope, terms
from automations.runs import noting
from automations.store import note_index
from bot.main import opened
from bot.settings import Settings

DAYBOOK = [sys.executable, "-c", "from bot.cli.main import main; main()"]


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
            try:
                yield daybook.service, home
            finally:
                shutil.rmtree(index_folder(daybook.service), ignore_errors=True)


async def add(service, documents, notebook="Library"):
    files = (Incoming(id, f"{id}.txt", "", text.encode()) for id, text in documents.items())
    outcomes = await add_documents(service, OPERATOR, notebook, files)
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
    with tempfile.TemporaryDirectory() as folder:
        keywords = Keywords(Path(folder))
        keywords.change([], ((Owner(id, "all", 0), row, terms(documents[id])) for row, id in enumerate(ids)))
        found = [keywords.best(query, 10, Scope(["all"])) for query, _ in queries]
    report("BM25 alone", [[ids[row] for row in rows] for rows in found], queries)
    async with fresh() as (service, _):
        encoder = indexing.model(service).encoder()
        vectors = np.stack([encoder.query(text) for text in documents.values()])
        found = [np.argsort(-(vectors @ encoder.query(query)))[:10] for query, _ in queries]
        report("Embeddings alone", [[ids[row] for row in rows] for rows in found], queries)
        await add(service, documents)
        found = [await searching.search(service, OPERATOR, query, limit=10) for query, _ in queries]
        names = [list(dict.fromkeys(hit.source.removesuffix(".txt") for hit in hits)) for hits in found]
        report("Daybook", names, queries)


async def speed(documents, queries, count):
    words, chance, noise = " ".join(documents.values()).split(), random.Random(0), np.random.default_rng(0)

    async def save_notes(service, numbers):
        notebook = shared_notebook("Digests")

        async def work(tx):
            tx.put(notebook)
            for n in numbers:
                text, at = " ".join(chance.choices(words, k=80)), tx.now - timedelta(minutes=count - n)
                made = {"run": f"r{n}", "automation": f"a{n % 100}", "created_at": at}
                tx.put(note := Note(id=f"r{n}-1", notebook=notebook.id, title="Digest", text=text, **made))
                note_index.add(tx, note)
            noting.touch(tx, notebook.id)

        await service.transact(work)

    async def command(name, home, before=lambda _: asyncio.sleep(0)):
        walls = []
        for number, (query, _) in enumerate(queries[:5]):
            await before(number)
            began = time.perf_counter()
            settings = {**os.environ, "DAYBOOK_HOME": str(home)}
            await asyncio.to_thread(
                subprocess.run, [*DAYBOOK, "search", query], env=settings, check=True, capture_output=True
            )
            walls.append(time.perf_counter() - began)
        print(f"`daybook search` {name}: median {np.median(walls):.2f} s, slowest of five {max(walls):.2f} s")

    async with fresh() as (service, home):
        for start in range(0, count, 1_000):
            await save_notes(service, range(start, min(count, start + 1_000)))
        began = time.perf_counter()
        await searching.search(service, OPERATOR, "first")
        print(f"Building the index of {count:,} notes: {time.perf_counter() - began:.1f} s")
        await command("before the notes are embedded", home)
        width = len(indexing.model(service).encoder().query(""))

        def at_random(_, texts):
            return list(noise.integers(-127, 128, (len(texts), 4, width), np.int8))

        with (
            patch.object(embedding.Encoder, "passages", at_random),
            patch.object(indexing, "IN_BACKGROUND", 10_000),
            patch.object(indexing, "_keep"),  # made-up vectors need no file
        ):
            for _ in range(0, count, 10_000):
                await searching.keep_current(service)
        await command("with all embedded (random vectors)", home)
        await command("after a new note", home, lambda n: save_notes(service, [count + n]))
        await timed("A query in a running process, embedding it included", service, queries[:100])
        size = sum(path.stat().st_size for path in index_folder(service).rglob("*"))
        print(f"The index takes {size >> 20} MB of disk.")


async def timed(name, service, queries):
    walls, cpus = [], []
    for query, _ in queries:
        began, cpu = time.perf_counter(), time.process_time()
        await searching.search(service, OPERATOR, query)
        walls.append(1000 * (time.perf_counter() - began))
        cpus.append(1000 * (time.process_time() - cpu))
    median, slow = np.percentile(walls, [50, 99])
    print(f"{name}: median {median:.0f} ms ({np.median(cpus):.0f} ms of CPU), 99th percentile {slow:.0f} ms")


@click.command(help=__doc__)
@click.argument("what", type=click.Choice(["quality", "speed"]))
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@click.option("--notes", default=100_000, show_default=True)
def main(what, path, notes):
    documents, queries = collection(path)
    print(f"{len(documents):,} documents, {len(queries):,} queries")
    uvloop.run(quality(documents, queries) if what == "quality" else speed(documents, queries, notes))


if __name__ == "__main__":
    main()
