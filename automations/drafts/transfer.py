"""Import and export: specs as JSON. An import saves the whole file or none of it."""

import asyncio
import json
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from automations import schedule as schedules
from automations.drafts import approval
from automations.drafts.drafting import Proposal
from automations.model.definition.automation import Automation
from automations.model.definition.drafts import Draft, Start
from automations.model.definition.parsing import Reading, explained, read_spec
from automations.model.workspace.members import Member
from automations.people import members
from automations.runs import browsing
from automations.store import indexes
from automations.store.context import Service
from automations.support.errors import Invalid, NotFound
from automations.support.numbers import FLOAT_DIGITS
from automations.support.values import Frozen
from automations.support.waiting import Waiter, on_behalf_of, waiter

# An import is one commit, and Redis answers nobody else during the seconds that the largest one takes.
MAX_BYTES = 128 * 2**20
MAX_ENTRIES = 100_000
MAX_VALUES = 10_000_000  # a hundred for each entry; parsed, each takes up to 70 bytes however short it is
MAX_DEPTH = 16  # twice as deep as any spec goes
MAX_ITEMS = 1_000  # in one list or object of a spec; validating every item of a huge one takes seconds
FEW = 10
# More entries than that ask more of Slack than it answers at once, so they wait, behind chat and before runs.
LONG_IMPORT = Waiter(rank=2, seconds=120)
AT_ONCE = 500  # entries whose reads share a round trip

TOO_DEEP = f"It is nested more than {MAX_DEPTH} levels deep, which no spec is."


@dataclass(frozen=True)
class Imported:
    saved: Automation | Draft  # a draft where it needs approval on a card
    assumed: tuple[str, ...]
    warnings: tuple[str, ...]


def exported(automation: Automation) -> dict[str, Any]:
    """An automation as JSON. Defaults are written out, because another release may choose others."""
    over = automation.status == "completed" and not automation.status_reason  # which its schedule says too
    start = Start(
        status="active" if over else automation.status,
        schedule_on=automation.schedule_on or automation.spec.lane != "cloud",
    )
    stopped = start.model_dump(exclude_defaults=True)
    return {"id": automation.id, **stopped, **automation.spec.written(exclude_none=True)}


def parse(content: bytes | str) -> Any:
    """JSON as editors save it, where a key that is given twice is an error rather than a lost value."""
    if len(content) > MAX_BYTES:
        raise Invalid(f"It is larger than the limit of {MAX_BYTES // 2**20} MB. Split it into several files.")
    if isinstance(content, bytes) and sum(map(content.count, b",[{")) > MAX_VALUES:
        raise Invalid(f"It has more than {MAX_VALUES:,} commas and brackets. Split it into several files.")
    try:
        return json.loads(content, object_pairs_hook=_object, parse_float=_fraction)
    except json.JSONDecodeError as error:
        if not error.doc.strip():
            raise Invalid("It is empty. It should hold one spec, or a list of them, as JSON.") from None
        near = error.doc[error.pos : error.pos + 30].partition("\n")[0].strip()
        where = f"line {error.lineno}, column {error.colno}" + (f", at `{near}`" if near else "")
        raise Invalid(f"It is not valid JSON: {error.msg.removesuffix(' at')} ({where}).") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Invalid(f"Line {line} is not {error.encoding.upper()} text. Save the file as UTF-8.") from None
    except RecursionError:
        raise Invalid(TOO_DEEP) from None
    except ValueError:
        raise Invalid("It holds a number with thousands of digits.") from None


def check_shape(value: Any, path: tuple[object, ...] = ()) -> None:
    """Refuse what `parse` let through so that its place could be named."""
    if len(path) >= MAX_DEPTH:
        raise Invalid(TOO_DEEP)
    if isinstance(value, _Repeating):
        raise Invalid(f"{'.'.join(map(str, (*path, value.key)))}: is given twice. Keep one.")
    if isinstance(value, dict | list):
        if len(value) > MAX_ITEMS:
            where = ".".join(map(str, path)) or "The spec"
            raise Invalid(f"{where}: has {len(value):,} entries, far more than any part of a spec may.")
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(inner, dict | list):
                check_shape(inner, (*path, key))


async def import_specs(service: Service, actor: str, content: bytes) -> list[Imported]:
    """Save one spec or a list of them. `Invalid` names every bad entry, and then nothing is saved."""
    prepared = await _prepared(service, await members.allowed(service, actor, "edit"), parse(content))
    saved = await approval.commit(service, actor, prepared)
    return [Imported(one, draft.assumed, draft.warnings) for one, draft in zip(saved, prepared, strict=True)]


async def _prepared(service: Service, member: Member, data: Any) -> list[Draft]:
    entries = data if isinstance(data, list) else [data]
    if len(entries) > MAX_ENTRIES:
        raise Invalid(f"It has {len(entries):,} entries, and the limit is {MAX_ENTRIES:,}. Split it.")
    reader = _Reader(service, member)
    drafts: list[Draft | None] = []
    for start in range(0, len(entries), AT_ONCE):
        numbered = enumerate(entries[start : start + AT_ONCE], start + 1)
        with on_behalf_of(LONG_IMPORT if len(entries) > FEW else waiter()):
            drafts += await asyncio.gather(*(reader.draft(number, entry) for number, entry in numbered))
    if faults := reader.all_faults():
        lines = [f"{_label(number, entries[number - 1])}: {faults[number]}" for number in sorted(faults)]
        raise Invalid("\n  ".join(["Nothing was imported.", *lines]))
    return [draft for draft in drafts if draft]


class _Repeating(dict[str, Any]):
    key: str


def _fraction(text: str) -> float | str:
    """A limit with more digits than a float holds is passed on as text, which a rule takes too."""
    return text if len(text) > FLOAT_DIGITS + 1 and text != repr(float(text)) else float(text)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(pairs)
    if len(value) < len(pairs):
        value = _Repeating(value)
        value.key = Counter(key for key, _ in pairs).most_common(1)[0][0]
    return value


@dataclass
class _Reader:
    service: Service
    member: Member
    faults: dict[int, str] = field(default_factory=dict)
    claims: dict[int, tuple[str, str]] = field(default_factory=dict)  # which automation each entry is
    schedules_read: dict[str, Reading] = field(default_factory=dict)
    latest: Draft | None = None

    async def draft(self, number: int, entry: Any) -> Draft | None:
        try:
            return await self._draft(number, entry)
        except approval.Refused as refused:
            self.faults[number] = "; ".join(f"{one.field}: {one.message}" for one in refused.problems)
        except (Invalid, NotFound) as error:
            self.faults[number] = str(error)
        return None

    def all_faults(self) -> dict[int, str]:
        first: dict[tuple[str, str], int] = {}
        for number, claim in sorted(self.claims.items()):
            if (earlier := first.setdefault(claim, number)) != number:
                fault = f"Entry {earlier} is the same automation, by its {claim[0]}. Rename or remove one."
                self.faults.setdefault(number, fault)
        return self.faults

    async def _draft(self, number: int, entry: Any) -> Draft:
        check_shape(entry)
        id = entry.pop("id", None) if isinstance(entry, dict) else None
        if id is not None and not (isinstance(id, str) and id.isprintable()):
            raise Invalid("id: must be the text that `daybook export` gave, or be left out.")
        starts = _start(entry) if isinstance(entry, dict) else Start()
        worded = (
            isinstance(entry, dict)
            and isinstance(entry.get("schedule"), dict)
            and "when" in entry["schedule"]
        )
        reading = self._read(entry, worded)
        spec = reading.spec
        target = await self._target(id, spec.name)
        if target:
            self.claims[number] = ("id or name", target.id)
        else:
            self.claims[number] = ("id", id) if id else ("name", indexes.folded(spec.name))
        from_elsewhere = bool(id and not target and not worded)
        # An exported automation whose schedule has ended comes in as Completed, where a new one is refused.
        over = (
            from_elsewhere and spec.schedule and not schedules.next_after(spec.schedule, self.service.clock())
        )
        proposal = Proposal(
            spec.but(schedule=None) if over else spec,
            reading.assumed,
            target=target.id if target else None,
            version=target.version if target else None,
            from_file=True,
        )
        draft = await approval.prepare(self.service, self.member.id, proposal, typed=not from_elsewhere)
        draft = draft.but(starts=starts)
        if from_elsewhere:
            draft = draft.but(spec=draft.spec.but(schedule=spec.schedule), exported=True)
        # Every draft is held until the commit, and most of each is the same as in the one before.
        alike = {
            name: value
            for name, value in self.latest or ()
            if isinstance(value, Frozen | tuple) and value == getattr(draft, name)
        }
        self.latest = draft.but(**alike)
        return self.latest

    def _read(self, entry: Any, worded: bool) -> Reading:
        """Words that many entries share are read once."""
        zone, now = self.member.timezone, self.service.clock()
        if not worded:
            return read_spec(entry, zone=zone, now=now)
        words = repr(entry["schedule"])
        if known := self.schedules_read.get(words):
            spec = read_spec({**entry, "schedule": known.spec.schedule}, zone=zone, now=now).spec
            return Reading(spec, known.assumed)
        return self.schedules_read.setdefault(words, read_spec(entry, zone=zone, now=now))

    async def _target(self, id: str | None, name: str) -> Automation | None:
        store = self.service.store
        found = await store.get(Automation, id) if id else None
        if found and await browsing.visible(self.service, self.member, found):
            return found
        named = await store.get_many(Automation, await store.named(indexes.automations("all"), name))
        matches = [
            one for one in named if not one.builtin and await browsing.visible(self.service, self.member, one)
        ]
        if len(matches) > 1:
            raise browsing.Ambiguous(matches)
        return matches[0] if matches else None


def _start(entry: dict[str, Any]) -> Start:
    """Takes these fields out of the entry, since they are no part of its spec."""
    try:
        return Start.model_validate({name: entry.pop(name) for name in Start.model_fields if name in entry})
    except ValidationError as error:
        raise explained(error) from None


def _label(number: int, entry: Any) -> str:
    name = entry.get("name") if isinstance(entry, dict) else None
    return f'Entry {number} ("{" ".join(name[:60].split())}")' if isinstance(name, str) else f"Entry {number}"
