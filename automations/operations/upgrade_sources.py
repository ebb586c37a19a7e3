"""Format 2 has results and notes carry what they were made from. This works that out for those of format 1."""

import json
from typing import Any

from automations.model.definition.spec import Spec
from automations.model.execution import provenance
from automations.model.execution.evidence import message_of, quoted_messages
from automations.model.execution.runs import Run, run_id
from automations.model.workspace.audiences import Reach, SourceRef
from automations.model.workspace.notebooks import Note, Notebook
from automations.notebooks import old_notes
from automations.sources import kinds
from automations.store import indexes, layout, note_index
from automations.store.context import Service
from automations.store.structures import Set, SortedSet, Text
from automations.store.transaction import Transaction
from automations.support.errors import NotFound

Json = dict[str, Any]

NOTES_AT_ONCE = 500


def list_named(record: Json) -> None:
    """For anything that has a spec and a reach."""
    reach = record["reach"]
    notebooks = {name: Notebook.model_validate(one) for name, one in reach["notebooks"].items()}
    reach["sources"] = [
        ref.model_dump() for ref in kinds.refs_of(Spec.model_validate(record["spec"]), notebooks)
    ]
    for widening in reach["widenings"]:
        widening["private"] = " (private) goes to " in widening["words"]


async def trace_run(service: Service, tx: Transaction, key: str) -> None:
    if text := await tx.text(Text(key)):
        record = json.loads(text)
        run = record.get("run", record)  # a trial holds one
        await _trace(service, run)
        Text(key).replace(tx, json.dumps(record, separators=(",", ":")))
        links = (one["link"] for result in _results(run) for one in result.get("cited", ()))
        for message in filter(None, map(message_of, links)) if run is record else ():
            index, entry = indexes.quoting(*message, run["id"])
            layout.index(index).put(tx, entry, 0)


async def trace_reports(service: Service, tx: Transaction, key: str) -> None:
    """Trace one automation's reports that are in the file store. Doing one twice changes nothing."""
    for file in await Set(key).members(service.store):
        if file.startswith("reports/") and file.endswith(".json"):
            try:
                run = json.loads(await service.files.get(file))
            except NotFound:  # it is still in Redis, on its way there
                continue
            list_named(run)
            await _trace(service, run)
            await service.files.put(file, json.dumps(run).encode())


async def trace_automation(service: Service, tx: Transaction, key: str) -> None:
    """Its summary may be of a draft that nobody reviewed, or of a run that read more than it now does."""
    if not (text := await tx.text(Text(key))):
        return
    record = json.loads(text)
    numbers = range(record["last_run"], 0, -1)[: len(record["active"]) + len(record["waiting"]) + 1]
    runs = await service.store.get_many(Run, [run_id(record["id"], number) for number in numbers])
    last = next((run for run in runs if run.finished), None)
    if last and last.results:
        record["summary_sources"] = [one.model_dump() for one in last.sources]
    if last and last.review and last.review.status != "posted":
        record["summary"] = f"{last.review.words}."
    Text(key).replace(tx, json.dumps(record, separators=(",", ":")))
    spec, reach = Spec.model_validate(record["spec"]), Reach.model_validate(record["reach"])
    for index, entry in indexes.circle_entries(record["id"], spec, reach):
        layout.index(index).put(tx, entry, 0)


async def trace_notes(service: Service, tx: Transaction, key: str) -> None:
    """Trace one notebook's notes.

    One whose run is gone is taken to be made from all that its automation ever named.
    """
    ids, ever = await SortedSet(key).between(service.store), dict[str, list[SourceRef]]()
    for start in range(0, len(ids), NOTES_AT_ONCE):
        notes = await old_notes.wherever(service, ids[start : start + NOTES_AT_ONCE])
        runs = {run.id: run for run in await service.store.get_many(Run, list({one.run for one in notes}))}
        in_redis = {one.id for one in await service.store.get_many(Note, [one.id for one in notes])}
        for note in notes:
            if run := runs.get(note.run):
                sources, reach = run.sources, run.reach
            else:
                reach = await _reach_of(service, note.automation)
                if note.automation not in ever:
                    ever[note.automation] = await _ever_named(service, note.automation)
                sources = _with_linked([*reach.sources, *ever[note.automation]], note.text)
            traced = note.but(sources=provenance.saved_in(note.notebook, sources, reach))
            note_index.add(tx, traced)
            if note.id in in_redis:
                tx.put(traced)
            else:
                await old_notes.write(service, traced)


async def _trace(service: Service, run: Json) -> None:
    """Format 1 kept only the ids of the notebooks that were searched. The rest is known by its links."""
    named = [SourceRef.model_validate(one) for one in run["reach"]["sources"]]
    recalls = any(task.get("earlier_runs") for task in run["spec"]["tasks"])
    earlier = await _ever_named(service, run["automation"], run["version"]) if recalls else []
    for result in _results(run):
        if "notebooks" in result:
            searched = await service.store.get_many(Notebook, result.pop("notebooks"))
            found = _with_linked([*named, *earlier, *(one.ref for one in searched)], result["text"])
            result["sources"] = [one.model_dump() for one in found if one not in named]


def _results(run: Json) -> list[Json]:
    return [task["result"] for task in run["tasks"] if task["result"]]


def _with_linked(sources: list[SourceRef], text: str) -> tuple[SourceRef, ...]:
    known = {one.id for one in sources}
    linked = (SourceRef(kind="channel", id=id, name=id) for id, _ in quoted_messages(text) if id not in known)
    return tuple(dict.fromkeys([*sources, *linked]))


async def _reach_of(service: Service, automation: str) -> Reach:
    text = await Text(f"automation:{automation}").get(service.store)
    return Reach.model_validate(json.loads(text)["reach"]) if text else Reach()


async def _ever_named(service: Service, automation: str, until: float = float("inf")) -> list[SourceRef]:
    """Of its versions up to this one. They did not record which notebook a name meant, so today's is used."""
    notebooks = (await _reach_of(service, automation)).notebooks
    versions = await layout.versions(automation).between(service.store)
    return [ref for one in versions if one.number <= until for ref in kinds.refs_of(one.spec, notebooks)]
