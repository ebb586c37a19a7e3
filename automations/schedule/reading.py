"""From what a person typed to a schedule, or to a refusal that says what was not understood."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import datetime

from pydantic import ValidationError

from automations.schedule import cron
from automations.schedule.groups import grouped
from automations.schedule.meaning import schedule_of
from automations.schedule.model import Schedule
from automations.schedule.rules import merged
from automations.schedule.said import Context, Unsaid, refusal
from automations.schedule.tokens import tokens_of
from automations.schedule.vocabulary import ON_DEMAND
from automations.schedule.wording import listed
from automations.schedule.zones import find_zone, tzinfo_of, zone_named
from automations.support.errors import Invalid

# Far more than anyone types, so that the description of an intricate cron line still reads back.
LONGEST_TEXT = 4_000
# Dashes and apostrophes as keyboards improve them, and marks that only quote or cannot be seen.
TYPOGRAPHY = str.maketrans("‐‑‒–—−’‘", "------''", '"“”`\u200b\u200e\u200f\ufeff')


@dataclass(frozen=True)
class Reading:
    """`schedule` is None for an automation that runs only on demand. `assumed` holds whole sentences."""

    schedule: Schedule | None
    assumed: tuple[str, ...] = ()
    unsaid: frozenset[Unsaid] = frozenset()


def read(text: str, *, zone: str, now: datetime) -> Reading:
    """Read words or cron, said at `now` by someone in `zone`. The schedule is as if saved at that moment."""
    if len(text) > LONGEST_TEXT:
        raise Invalid(f"A schedule can be {LONGEST_TEXT} characters at most. Try “every weekday at 9am”.")
    if now.tzinfo is None:
        raise ValueError("A datetime without a zone would be read in the host's.")
    text = " ".join(unicodedata.normalize("NFKC", text).translate(TYPOGRAPHY).split()).strip("'")
    if not text:
        raise Invalid("The schedule is empty. Try “every weekday at 9am”, or “on demand” for none.")
    if re.fullmatch(rf"(?:{ON_DEMAND}[ ,;.!()-]*){{1,3}}", text.lower()):
        return Reading(None)
    context = Context(zone_named(zone, home="UTC"), now.replace(microsecond=0))
    try:
        schedule = _from_cron(text, context) or _from_words(text, context)
    except ValidationError as error:
        problem = error.errors()[0]
        reason = f"{' '.join(map(str, problem['loc']))}: {problem['msg'].removeprefix('Value error, ')}"
        raise Invalid(
            f"That schedule cannot be kept ({reason.lstrip(': ')}). Try a form such as “every weekday at 9am”."
        ) from error
    except OverflowError as error:
        raise Invalid("That is too far away. Try a form such as “in 3 days” or “3 March at 9am”.") from error
    return Reading(schedule, tuple(context.assumed), frozenset(context.unsaid))


def _from_cron(text: str, context: Context) -> Schedule | None:
    if not (line := cron.PATTERN.fullmatch(text)):
        return None
    zone = context.zone
    if named := line["zone"] or line["rest"]:
        found = find_zone(named.removeprefix("in ").strip("()"), zone)
        if not found or (line["zone"] and line["rest"]):
            if "*" in line["cron"]:
                raise refusal(line["rest"] or named)
            return None
        zone = found[0]
        context.assumed += filter(None, found[1:])
    rules, remarks = cron.rules_of(line["cron"])
    context.assumed += remarks
    return Schedule(timezone=zone, rules=merged(rules))


def _from_words(text: str, context: Context) -> Schedule:
    # Building the grammar takes a few milliseconds, which a process that only fires need not spend.
    from automations.schedule.grammar import clauses_of

    # Slack's bold and italics.
    text = text.strip("*_")
    tokens = tokens_of(text, context)
    # A zone holds for the whole phrase, wherever it stands: "from 9am ET to 5pm ET".
    zones = {token.value for token in tokens if token.kind == "ZONE"}
    if len(zones) > 1:
        raise Invalid(f"That names {listed(sorted(zones))}. Give one time zone, as in “daily at 9am UTC”.")
    kinds = [*(token.kind for token in tokens), ""]
    if "every" not in kinds:
        context.unsaid.add("pace")
    tokens = [t for i, t in enumerate(tokens) if t.kind != "ZONE" and kinds[i : i + 2] != ["in", "ZONE"]]
    overall, groups = grouped(clauses_of(tokens, text))
    context.zone = zones.pop() if zones else context.zone
    context.now = context.now.astimezone(tzinfo_of(context.zone))
    return schedule_of(overall, groups, context)
