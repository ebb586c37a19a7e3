"""Time zones: from what people type to a stored name, and from that to a `tzinfo`."""

import re
import unicodedata
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache
from importlib.resources import files
from zoneinfo import ZoneInfo

from automations.schedule.zone_names import BANDS, NAMES, NOT_PLACES, SHARED, USUAL
from automations.support.errors import Invalid

OFFSET = re.compile(r"(?:utc|gmt)? ?([+-]) ?(\d\d?)(?::?([0-5]\d))?", re.IGNORECASE | re.ASCII)
# No place on Earth is further from UTC.
LARGEST_OFFSET = timedelta(hours=14)
# Well past the longest name, "America/North_Dakota/New_Salem time zone".
LONGEST_NAME = 80
SUFFIX = re.compile(r"(?: (?:standard|daylight savings?|daylight|summer|local))?(?: time)?(?: ?zone)?$")


def plain(text: str) -> str:
    """A place's name without case, accents or punctuation."""
    bare = unicodedata.normalize("NFKD", text.casefold())
    return " ".join(re.sub(r"[_-]", " ", re.sub(r"[\u0300-\u036f.'’]", "", bare)).split())


def _lines(name: str) -> list[str]:
    # The tzdata package, and not the host's files, so that every process accepts the same names.
    text = files("tzdata").joinpath(name).read_text(encoding="utf-8")
    return [line for line in text.splitlines() if not line.startswith("#")]


@cache
def _iana() -> dict[str, str]:
    return {name.lower(): name for name in _lines("zones") if name != "Factory"}


@cache
def _countries() -> dict[str, str]:
    return {row[2]: row[0] for row in (line.split("\t") for line in _lines("zoneinfo/zone.tab"))}


@cache
def _names() -> dict[str, str]:
    names = {plain(zone.rpartition("/")[2]): zone for zone in _countries()}
    by_country: dict[str, list[str]] = {}
    for zone, code in _countries().items():
        by_country.setdefault(code, []).append(zone)
    for code, country in (line.split("\t") for line in _lines("zoneinfo/iso3166.tab")):
        if len(by_country.get(code, ())) == 1:
            names[plain(country)] = by_country[code][0]
    names = {name: zone for name, zone in names.items() if name not in NOT_PLACES}
    for table in (NAMES, BANDS):
        names |= {name: zone for zone, known in table.items() for name in known.split(", ")}
    return names | {name: choices.split()[0] for name, choices in SHARED.items()}


def country_of(zone: str) -> str | None:
    return _countries().get(zone) or _countries().get(_names().get(plain(zone.rpartition("/")[2]), ""))


def _offset(text: str) -> timedelta | None:
    if not (match := OFFSET.fullmatch(text)):
        return None
    offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
    return None if offset > LARGEST_OFFSET else -offset if match[1] == "-" else offset


def validated(name: str) -> str:
    """The stored spelling of an IANA name or a fixed offset."""
    if (offset := _offset(name)) is not None:
        return str(timezone(offset))
    if name.lower() not in _iana():
        raise ValueError(f"{name[:LONGEST_NAME]!r} is not a zone such as Europe/Berlin or UTC+05:30")
    return _iana()[name.lower()]


@cache
def tzinfo_of(name: str) -> tzinfo:
    offset = _offset(name)
    return ZoneInfo(name) if offset is None else timezone(offset)


def find_zone(text: str, home: str) -> tuple[str, str | None] | None:
    """The zone that `text` names, with a sentence if that took an assumption."""
    text = text.strip().replace("−", "-")
    if len(text) > LONGEST_NAME:
        return None
    # Slack and Outlook put the countries after a zone's name.
    name = re.sub(r" \(us (?:&|and) canada\)$", "", plain(text))
    if name in {"local", "local time", "my time", "our time"} or re.fullmatch(
        "(my|our) .*time ?(zone)?", name
    ):
        return (home, None) if SUFFIX.sub("", name) in {"local", "my", "our"} else None
    name = name if name in _names() else SUFFIX.sub("", name)
    if name in SHARED:
        choices = SHARED[name].split()
        own = _names().get(plain(home.rpartition("/")[2]), home)
        zone = own if own in choices else choices[0]
        usual = name in USUAL and zone == choices[0]
        return zone, None if usual else f"{name.upper()} names several time zones; it is taken as {zone}."
    if zone := _names().get(name, ""):
        return home if name in BANDS.get(zone, "").split(", ") and _same_clock(zone, home) else zone, None
    spelled = re.sub(r"(?i) time( ?zone)?$", "", text)
    for spelling in (spelled, spelled.replace(" ", "_")):
        if _offset(spelling) is not None or spelling.lower() in _iana():
            return validated(spelling), None
    return None


def _same_clock(one: str, other: str) -> bool:
    year = 2027  # Any recent year would do: the two only have to be compared in the same one.
    probes = [datetime(year, month, day, tzinfo=UTC) for month in range(1, 13) for day in (1, 20)]
    return all(
        probe.astimezone(tzinfo_of(one)).utcoffset() == probe.astimezone(tzinfo_of(other)).utcoffset()
        for probe in probes
    )


def zone_named(text: str, *, home: str) -> str:
    """The zone for an IANA name, city, region, abbreviation or offset. `home` settles shared names."""
    if found := find_zone(text, home):
        return found[0]
    raise Invalid(
        f"“{text[:LONGEST_NAME]}” is not a time zone that I know. "
        "Try a name such as “Europe/Berlin”, a large city, or an offset such as “UTC+2”."
    )


def search_zones(query: str, limit: int) -> list[str]:
    """Zones for a picker, best match first. With no query, the most used come first."""
    wanted = plain(query[:LONGEST_NAME])
    exact = find_zone(query, "UTC")
    found = [exact[0]] if exact else []
    found += SHARED.get(wanted, "").split()
    if not wanted:
        found += [*NAMES]
    found += [zone for name, zone in sorted(_names().items()) if name.startswith(wanted)]
    found += [zone for zone in sorted(_countries()) if wanted in plain(zone)]
    countries = dict(line.split("\t") for line in _lines("zoneinfo/iso3166.tab"))
    found += [zone for zone, code in _countries().items() if wanted in plain(countries[code])]
    return list(dict.fromkeys(found))[:limit]
