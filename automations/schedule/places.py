"""Countries and their regions, as calendars of public holidays: "DE", or "DE-BY" for Bavaria."""

import re
from functools import cache, lru_cache

from automations.schedule import zones

# A few decades of a few regions, which is what checking a schedule looks through.
CACHED_YEARS = 512

NICKNAMES = {
    "US": "us, usa, american, america, federal, us federal, united states of america",
    "GB-ENG": "uk, gb, british, britain, great britain, united kingdom, england, english, england and wales",
    "GB-SCT": "scotland, scottish",
    "GB-WLS": "wales, welsh",
    "GB-NIR": "northern ireland",
    "DE-BY": "bavaria, bavarian",
    "AE": "uae",
    "AT": "austrian",
    "AU": "australian",
    "BE": "belgian",
    "BR": "brazilian",
    "CA": "canadian",
    "CH": "swiss",
    "CN": "chinese",
    "CZ": "czech",
    "DE": "german",
    "DK": "danish",
    "ES": "spanish",
    "FI": "finnish",
    "FR": "french",
    "GR": "greek",
    "IE": "irish",
    "IL": "israeli",
    "IN": "indian",
    "IT": "italian",
    "JP": "japanese",
    "KR": "korean, korea",
    "MX": "mexican",
    "NL": "dutch, holland",
    "NO": "norwegian",
    "NZ": "nz",
    "PL": "polish",
    "PT": "portuguese",
    "SE": "swedish",
    "ZA": "south african",
}
# Regions are sought by name only here: loading every country's calendar would take seconds.
FEDERATIONS = ("US", "CA", "AU", "DE")


@cache
def _countries() -> dict[str, str]:
    from holidays.registry import COUNTRIES

    return {entry[1]: re.sub(r"(?<=[a-z])(?=[A-Z])", " ", entry[0]) for entry in COUNTRIES.values()}


@cache
def _names() -> dict[str, str]:
    names = {zones.plain(name): code for code, name in _countries().items()}
    return names | {name: code for code, nicknames in NICKNAMES.items() for name in nicknames.split(", ")}


def region_named(text: str) -> str | None:
    """The holiday calendar that a country's or region's name, adjective or code stands for."""
    import holidays

    name = zones.plain(text)
    if text != "GB" and name in _names():
        return _names()[name]
    # "CA holidays" could be Canada's or California's.
    if (text.isupper() and text != "CA") or "-" in text:
        try:
            return validated(text.upper())
        except ValueError:
            pass
    for country in FEDERATIONS:
        for alias, code in holidays.country_holidays(country).subdivisions_aliases.items():
            if len(alias) > 3 and zones.plain(alias) == name:
                return f"{country}-{code}"
    return None


def region_of_zone(zone: str) -> str | None:
    country = zones.country_of(zone)
    return "GB-ENG" if country == "GB" else country if country in _countries() else None


def name_of(region: str) -> str:
    name = {"GB-ENG": "England", "US": "the United States"}.get(region) or _countries().get(region, region)
    return name if region_named(name.removeprefix("the ")) == region else region


@cache
def validated(region: str) -> str:
    import holidays

    country, dash, subdivision = region.partition("-")
    if country in _countries() and (
        not dash or subdivision in holidays.country_holidays(country).subdivisions
    ):
        return region
    raise ValueError(f"no public holidays are known for {region!r}; use a code such as US or DE-BY")


def holidays_in(region: str, year: int, month: int) -> frozenset[int]:
    return frozenset(day for its_month, day in _holidays(region, year) if its_month == month)


@lru_cache(CACHED_YEARS)
def _holidays(region: str, year: int) -> frozenset[tuple[int, int]]:
    import holidays

    country, _, subdivision = region.partition("-")
    days = holidays.country_holidays(country, subdiv=subdivision or None, years=year)
    return frozenset((day.month, day.day) for day in days if day.year == year)
