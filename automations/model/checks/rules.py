"""Pinned rules: what their values mean, in code's own words."""

import re
from collections.abc import Sequence
from hashlib import sha256

from automations.model.checks.figures import Style, figure, stated
from automations.model.checks.freshness import Freshness
from automations.model.checks.report import COMPARISONS, Threshold, Value
from automations.model.checks.statement import Statement
from automations.model.definition.check import Check, Rule
from automations.model.items.item import Item
from automations.model.messaging.words import counted
from automations.support.numbers import Number, exact

KEY_LENGTH = 12
DATA = "data"  # in place of a rule, for a finding about a table
LEADING = 3  # sentences in a summary
_BARS = "▁▂▃▄▅▆▇█"
_SHARE = re.compile(r"(?i)\b(rate|share|percent(age)?|pct|proportion|margin|churn|conversion)s?\b|%")
_NO_SHARE = re.compile(r"(?i)\b(exchange|fx|hourly|daily rate|price|per)\b")
_SIDES = {">": "above", ">=": "at or above", "<": "below", "<=": "at or below"}
_WELL = {">": "within the limit of", ">=": "below the limit of", "<": "meeting the minimum of", "<=": "above"}


def key_of(*parts: str) -> str:
    return sha256("\0".join(parts).encode()).hexdigest()[:KEY_LENGTH]


def unmeasured(check: Check, rule: Rule, statement: Statement | None = None) -> Value:
    """A new name or threshold continues a rule's trend, and another query starts a new one."""
    return Value(
        key=key_of(*check.datasets, *rule.sql.split()),
        name=rule.name,
        threshold=Threshold(comparison=rule.comparison, limit=rule.limit),
        style=style_of(rule, statement),
        days_back=int(bool(statement and statement.of_yesterday)),
    )


def style_of(rule: Rule, statement: Statement | None = None) -> Style:
    """A rule that gives no format or unit is a percentage if its SQL, or its name and limit, say so."""
    style = Style(format=rule.format, unit=rule.unit, decimals=rule.decimals)
    if rule.format or rule.unit:
        return style
    share = statement and statement.share
    named = _SHARE.search(rule.name) and not _NO_SHARE.search(rule.name) and "100" not in rule.sql
    if share == "fraction" or (named and rule.limit is not None and 0 < abs(float(rule.limit)) < 1):
        return style.but(format="percent")
    return style.but(unit="%") if share == "percent" else style


def condition(threshold: Threshold, style: Style) -> str:
    words = COMPARISONS[threshold.comparison]
    return words if threshold.limit is None else f"{words} {stated(threshold.limit, style)}"


def shown(value: Value) -> str:
    """Never rounded to look like its limit."""
    return (
        "no value"
        if value.number is None
        else figure(value.number, value.style, unlike=value.threshold.limit)
    )


def standing(value: Value) -> str:
    """Its figure, and how that compares."""
    if value.number is None:
        return f"no value. {value.error or 'It stays open until it has one'}"
    amount = "nothing at all" if value.absent else shown(value)
    if value.threshold.limit is None:
        return f"{amount}, {_against_history(value, value.number)}"
    comparison, limit = value.threshold.comparison, stated(value.threshold.limit, value.style)
    if comparison == "=":
        return f"{amount}, which needs attention" if value.tripped else f"{amount}, not {limit}"
    if comparison == "!=":
        return f"{amount}, where it should be {limit}" if value.tripped else f"{amount}, as it should"
    if not value.tripped:
        return f"{amount}, {_WELL[comparison]} {limit}"
    words = f"{amount}, {_SIDES[comparison]} the {'limit' if comparison[0] == '>' else 'minimum'} of {limit}"
    if value.before is None or figure(value.before, value.style) == figure(value.number, value.style):
        return words
    way = "up" if exact(value.number) > exact(value.before) else "down"
    return f"{words} and {way} from {figure(value.before, value.style)}"


def sentence(value: Value) -> str:
    """One that can be forwarded by itself."""
    if (
        value.style.unit and value.style.unit.casefold() == value.name.casefold()
    ):  # not "Orders came to 9 orders"
        value = value.but(style=value.style.but(unit=None))
    if value.keys is not None and not (value.tripped or value.error):
        return f"{value.name}{'' if value.name.endswith('?') else ':'} {_all_well(value)}."
    if value.name.endswith("?"):
        lead = value.name if value.label is None else f"{value.name} {value.label}:"
    else:
        lead = f"{value.title} {'has' if value.number is None else 'came to'}"
    return f"{lead} {standing(value)}".removesuffix(".") + "."


def summary(values: Sequence[Value], leading: int = LEADING) -> str:
    """A summary of the rules that tripped or, when none did, of all."""
    if not (tripped := [value for value in values if value.tripped]):
        return " ".join(map(sentence, values))
    more = len(tripped) - leading
    rest = [f"{counted(more, 'other finding')} {'is' if more == 1 else 'are'} open."] if more > 0 else []
    return " ".join([*map(sentence, tripped[:leading]), *rest])


def rule_key(value: Value) -> str:
    """Two rules may share a query, as a warning and an alarm do, so the threshold is part of it."""
    words, limit = COMPARISONS[value.threshold.comparison], value.threshold.limit
    return key_of(value.key, words if limit is None else f"{words} {float(limit):,.12g}")


def finding_key(value: Value, label: str | None = None) -> str:
    label = value.label if label is None else label
    return rule_key(value) if label is None else key_of(rule_key(value), label)


def finding(value: Value) -> Item:
    detail = standing(value)
    return Item(
        key=finding_key(value),
        title=value.title,
        detail=f"{detail[0].upper()}{detail[1:]}.",
        evidence=(value.step,),
        rule=rule_key(value),
        level=value.number,
    )


def overflow(value: Value, labels: Sequence[str]) -> Item:
    """For the keys that are too many to be a finding each. It is new whenever they are other ones."""
    return Item(
        key=key_of(rule_key(value), "", *sorted(labels)),
        title=f"{value.name} for {counted(len(labels), 'more key')}",
        detail=f"The worst of them: {', '.join(labels[:LEADING])}.",
        evidence=(value.step,),
        rule=rule_key(value),
    )


def data_finding(data: Freshness, step: str) -> Item:
    return Item(
        key=key_of(DATA, data.dataset, data.table, data.problem or ""),
        title=data.title,
        detail=f"{data.words[0].upper()}{data.words[1:]}.",
        evidence=(step,),
        rule=DATA,
    )


def sparkline(numbers: Sequence[float | None]) -> str:
    known = [number for number in numbers if number is not None]
    low, high = min(known, default=0), max(known, default=0)
    scale = (len(_BARS) - 1) / (high - low) if high > low else 0
    return "".join("·" if number is None else _BARS[round((number - low) * scale)] for number in numbers)


def _against_history(value: Value, number: Number) -> str:
    if (usual := value.usual) is None:
        return "with too little history yet to tell what is usual"
    day = f" for a {usual.weekday}" if usual.weekday else ""
    about = figure(float(f"{usual.expected:.3g}"), value.style.but(decimals=None))
    if isinstance(number, int) and value.style.format != "percent":
        about = stated(round(float(f"{usual.expected:.3g}")), value.style)
    elif abs(usual.expected) >= 100:
        about = stated(float(f"{usual.expected:.3g}"), value.style)
    if not value.tripped:
        return f"against a usual {about}{day}"
    high = usual.side(float(number)) > 0
    if usual.low <= number <= usual.high:
        return f"and has drifted {'above' if high else 'below'} its usual {about}{day}"
    return f"unusually {'high' if high else 'low'}{day}, when about {about} is usual"


def _all_well(value: Value) -> str:
    if value.label is None:
        return "no row needs attention"
    if value.learning:
        return "there is too little history yet to tell what is usual"
    nulls = f", and {value.nulls:,} more had no value" if value.nulls else ""
    among = f"none of {value.keys:,} is {condition(value.threshold, value.style)}{nulls}"
    if value.threshold.limit is None or value.threshold.comparison not in _SIDES:
        return among
    end = "highest" if value.threshold.comparison[0] == ">" else "lowest"
    return f"{among}. The {end} is {value.label}, at {shown(value)}"
