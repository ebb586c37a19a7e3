"""Sorts clauses into groups of days with their times, as in "Mondays at 9 and Fridays at 4"."""

from itertools import pairwise, takewhile

from automations.schedule.said import Clause, Facts
from automations.support.errors import Invalid

# Subjects that hold for the whole schedule, wherever they are said.
OVERALL = frozenset({"start", "end", "lasting", "count", "day_count", "once", "period"})
DAY_SUBJECTS = frozenset({"repeat", "pick", "dates", "months"})
TIME_SUBJECTS = frozenset({"times", "parts", "interval", "windows", "minutes", "steps"})
LISTING = ("and", ",", "/")
# Straight after an exception or a limit these would narrow it ("except Fridays in August"), not the schedule.
NARROWING = frozenset({"parts", "months", "pick", "period", "dates"})


def grouped(clauses: list[Clause]) -> tuple[Facts, list[Facts]]:
    """What holds overall, and the facts of each group."""
    overall: Facts = {}
    groups: list[Facts] = [{}]
    previous: Clause | None = None
    for index, clause in enumerate(clauses):
        facts = {subject: value for subject, value in clause.facts.items() if subject not in OVERALL}
        split = _split(groups[-1], clause, previous, clauses[index:])
        if split:
            groups.append({"split": split})
        elif previous and _narrows(previous, clause) and not _names_day_of_month(groups[-1], clause):
            raise _clash(f"{previous.text} {clause.text}")
        _merge(overall, {key: clause.facts[key] for key in clause.facts.keys() & OVERALL}, clause)
        if "count" in clause.facts and "times" not in groups[-1]:
            overall["count_before_times"] = clause.facts["count"]
        _add(groups[-1], facts, clause, previous)
        if "except" in facts and clause.joiner != ";":
            for earlier in groups[:-1]:
                earlier["except"] = earlier.get("except", ()) + facts["except"]
        previous = clause
    for earlier in groups[:-1]:
        # Skipped dates hold for a whole schedule, so they cannot be asked of one part of it.
        skipped = {item for item in earlier.get("except", ()) if item[0] in ("holidays", "dates")}
        if not skipped <= set(groups[-1].get("except", ())):
            raise Invalid(
                "Put skipped dates last, as in “Mondays at 9am and Fridays at 4pm, except holidays”."
            )
    _share(groups)
    return overall, groups


def _side(facts: Facts) -> str | None:
    return "days" if facts.keys() & DAY_SUBJECTS else "times" if facts.keys() & TIME_SUBJECTS else None


def _split(group: Facts, clause: Clause, previous: Clause | None, rest: list[Clause]) -> str | None:
    """Why this clause opens a new group, if it does."""
    side, has_days, has_times = _side(clause.facts), group.keys() & DAY_SUBJECTS, group.keys() & TIME_SUBJECTS
    sentence = [clause, *takewhile(lambda other: other.joiner != ";", rest[1:])]
    later = {subject for other in sentence for subject in other.facts}
    joined = clause.joiner in ("and", ";")
    repeated = clause.facts.keys() & group.keys() & (DAY_SUBJECTS | TIME_SUBJECTS)
    whole = has_days and has_times and later & DAY_SUBJECTS and later & TIME_SUBJECTS
    if side and has_days and has_times and clause.joiner == ";" and later & DAY_SUBJECTS:
        return "apart"
    if whole and (joined or repeated) and (side == group["opens"] or (joined and "each" in clause.facts)):
        return "paired"
    chooses = {"pick", "dates"}
    after_days = previous and _side(previous.facts) == "days"
    if joined and side == "days" and after_days and group.keys() & chooses and later & chooses:
        return "listed"
    return None


def _narrows(previous: Clause, clause: Clause) -> bool:
    narrowing = clause.facts.keys() & NARROWING or any(time.part for time in clause.facts.get("times", ()))
    if (
        clause.joiner == "and"
        and previous.facts.get("repeat") == (1, "day")
        and _side(clause.facts) == "times"
    ):
        # "Every day and night".
        return bool(narrowing) and not previous.facts.keys() & TIME_SUBJECTS
    if "count" in clause.facts and not clause.joiner and not clause.text.lower().startswith(("for", "x")):
        # "Every week twice" could be a total or a rate.
        return previous.facts.keys() == {"each", "repeat"}
    if "except" in previous.facts:
        if clause.joiner == "and":
            return bool(_side(clause.facts))
        return bool(narrowing) and not clause.joiner and "each" not in clause.facts
    limit = previous.facts.keys() & {"start", "end"}
    return bool(limit and "parts" in clause.facts and not clause.joiner and "each" not in clause.facts)


def _names_day_of_month(group: Facts, clause: Clause) -> bool:
    """As the end of "every month except December on the 5th" does."""
    return "pick" in clause.facts and "pick" not in group and group.get("repeat", (1, ""))[1] == "month"


def _add(group: Facts, facts: Facts, clause: Clause, previous: Clause | None) -> None:
    if "bare_time" in facts and not group.keys() & DAY_SUBJECTS:
        # A number is a time without "at" only after its days: "weekdays 9", but not "9 weekdays".
        raise _clash(clause.text)
    if side := _side(facts):
        group.setdefault("opens", side)
    facts = dict(facts)
    adjacent = previous is not None and _side(previous.facts) == "times"
    if "interval" in facts and adjacent and "interval" in group and group.keys() & {"windows", "minutes"}:
        # "Every 10 minutes from 9 to 10 and every hour from 10 to 5".
        done = {key: group.pop(key) for key in ("interval", "windows", "minutes", "fixed") if key in group}
        group["steps"] = (*group.get("steps", ()), done)
    if (
        "times" in facts
        and previous
        and "times" in previous.facts
        and clause.joiner in LISTING
        and "times" in group
    ):
        group["times"] += facts.pop("times")
    elif "times" in facts and adjacent and clause.joiner == "and":
        group["extra_times"] = True
    if "except" in facts:
        group["except"] = group.get("except", ()) + facts.pop("except")
    if "repeat" in facts and "repeat" in group:
        # "Every day of the month", and "every 2 months on the first Monday of the month", say one thing.
        (count, unit), (old_count, old_unit) = facts["repeat"], group["repeat"]
        if unit == old_unit and 1 in (count, old_count):
            group["repeat"] = facts["repeat"] = (count * old_count, unit)
        elif group["repeat"] == (1, "day") and count == 1 and "frequency" not in facts | group:
            group["within"] = facts.pop("repeat")[1]
    _merge(group, facts, clause)


def _merge(known: Facts, facts: Facts, clause: Clause) -> None:
    for subject, value in facts.items():
        if known.setdefault(subject, value) != value:
            raise _clash(clause.text)


def _clash(text: str) -> Invalid:
    return Invalid(
        f"I could not fit “{text}” with the rest of that schedule. Give each set of days one set of times, "
        "as in “Monday to Thursday at 9am and Friday at 3pm”."
    )


def _share(groups: list[Facts]) -> None:
    """Fill in what a group leaves to its neighbours."""
    pairs = list(pairwise(groups))
    for first, second in pairs + pairs[::-1]:
        if second["split"] == "apart":
            continue
        if "repeat" in first and not second.keys() & {"each", "repeat"} and "pick" in second:
            second["repeat"] = first["repeat"]
        for taker, giver in ((first, second), (second, first)):
            if second["split"] == "listed" and not taker.keys() & TIME_SUBJECTS:
                taker |= {key: giver[key] for key in giver.keys() & (TIME_SUBJECTS | {"fixed"})}
            if "pick" in taker and taker["pick"].positions and not taker.keys() & {"repeat", "months"}:
                taker |= {key: giver[key] for key in giver.keys() & {"repeat", "months"}}
        if ("months" in first) != ("months" in second) and "each" not in first.keys() & second.keys():
            raise _clash("the months")
