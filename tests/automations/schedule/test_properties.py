"""Seeded properties: words read back, and firings match a walk of the clock."""

import random
from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from croniter import croniter

from automations.schedule import Schedule, check, describe, latest, next_after, read, unread_words, upcoming
from automations.schedule.model import WEEKDAYS
from automations.schedule.vocabulary import sayings
from automations.support.errors import Invalid
from benchmarks.schedule_phrases.labels import HOME, NOW, ROUNDS, cases

ZONES = ["America/New_York", "Europe/Berlin", "Australia/Lord_Howe", "Africa/Cairo", "America/Santiago"]
MINUTE = timedelta(minutes=1)


def reads_back(schedule):
    again = read(describe(schedule), zone=schedule.timezone, now=NOW).schedule
    return again == schedule and Schedule.model_validate_json(schedule.model_dump_json()) == schedule


def some(pick, values, most=3):
    return pick.sample(list(values), pick.randint(1, most))


def random_cron(pick):
    def field(low, high, star=0.3):
        a, b = sorted(pick.sample(range(low, high + 1), 2))
        step = pick.randint(2, 7)
        forms = [f"{a}", f"{a},{b}", f"{a}-{b}", f"{a}-{b}/{step}", f"*/{step}"]
        return "*" if pick.random() < star else pick.choice(forms)

    return [field(0, 59, 0.1), field(0, 23), field(1, 31, 0.6), field(1, 12, 0.7), field(0, 6, 0.6)]


def random_rule(pick, unit):
    by_month = [
        {"days": some(pick, [*range(1, 29), 31, -1, -2])},
        {"days": [13], "weekdays": some(pick, WEEKDAYS)},
        {"nth": some(pick, [1, 2, 3, 4, 5, -1, -2]), "weekdays": some(pick, WEEKDAYS)},
        {"working_days": some(pick, [1, 2, 10, -1, -3])},
    ]
    by_week = [{"weekdays": some(pick, WEEKDAYS, 6)}]
    rule = pick.choice(
        {None: [{}, *by_week * 3, *by_month], "day": [{}], "week": by_week}.get(unit, by_month)
    )
    if unit == "year" or pick.random() < 0.2:
        rule["months"] = some(pick, [1, *range(3, 13)])
    if pick.random() < 0.7:
        rule["times"] = [
            time(pick.randrange(24), pick.choice([0, 5, 30]), pick.choice([0, 0, 7])) for _ in "ab"
        ]
    if "times" not in rule or pick.random() < 0.2:
        first, step = datetime(2027, 1, 1, pick.randrange(13), tzinfo=UTC), pick.choice([5, 45, 60, 120])
        last = first + MINUTE * step * pick.randint(1, 5)
        rule["windows"] = [{"first": first.time(), "last": last.time(), "every_minutes": step}]
    return rule


def random_schedule(pick):
    zone = pick.choice([*ZONES, "UTC+05:30"])
    start = NOW + MINUTE * pick.randrange(1, 500_000)
    if pick.random() < 0.1:
        return Schedule(timezone=zone, once=start)
    fields = {
        "timezone": zone,
        "start": pick.choice([None, start]),
        "count": pick.choice([None, None, 1, 12]),
    }
    fields["end"] = pick.choice([None, start + timedelta(days=pick.randrange(900))])
    fields["counted_from"] = NOW if fields["count"] and not fields["start"] else None
    if pick.random() < 0.15:
        seconds = pick.choice([60, 90, 2700, 3600, 5400, 86_400, 172_800])
        return Schedule(every_seconds=seconds, anchor=None if fields["start"] else NOW, **fields)
    unit = pick.choice([None, None, None, "day", "week", "month", "year"])
    if unit:
        fields |= {"every": {"count": pick.randint(2, 5), "unit": unit}, "anchor": NOW}
    fields["skip_holidays"] = pick.choice([None, None, None, "US", "DE-BY", "GB-ENG", "GB", "NZ"])
    fields["skip_dates"] = pick.choice([[], [], ["12-25", "01-01"], ["2027-03-03", "02-29"]])
    rules = [random_rule(pick, unit) for _ in range(pick.choice([1, 1, 2]))]
    if len({str({k: v for k, v in rule.items() if k not in ("times", "windows")}) for rule in rules}) == 1:
        del rules[1:]
    return Schedule(rules=rules, **fields)


def test_any_schedule_reads_back_from_its_description():
    pick = random.Random(1)
    for _ in range(400):
        schedule = random_schedule(pick)

        again = read(describe(schedule), zone=schedule.timezone, now=NOW).schedule

        # The words say "every 2 weeks"; which weeks is settled on saving.
        assert again == (schedule.changed(anchor=again.anchor) if schedule.every else schedule), describe(
            schedule
        )


def test_any_cron_line_reads_back_and_fires_when_croniter_says():
    pick = random.Random(2)
    start = NOW.astimezone(UTC)
    for _ in range(200):
        fields = random_cron(pick)
        line = " ".join(fields)
        schedule = read(line, zone="UTC", now=NOW).schedule
        firings = upcoming(schedule, NOW, 12)

        walk = croniter(line, start, day_or="*" not in (fields[2][0], fields[4][0]))

        assert reads_back(schedule), line
        assert firings == [walk.get_next(datetime) for _ in firings], line


def test_jumbled_phrases_are_refused_or_read_back_and_never_crash():
    pick = random.Random(3)
    phrases = [phrase.split() for path in ROUNDS for phrase, _ in cases(path)]
    oddities = [
        *sayings(),
        "0",
        "00",
        "31",
        "366",
        "999999",
        "2199",
        "1971",
        "0th",
        "99th",
        "24:00",
        "İ",
        "٣",
    ]
    understood = 0
    for _ in range(1_500):
        words = list(pick.choice(phrases))
        cut = pick.randint(0, len(words))
        words[cut : cut + pick.randint(0, 1)] = pick.choice(
            [[pick.choice(oddities)], pick.choice(phrases)[-3:]]
        )
        text = " ".join(words)

        assert all(phrase in text for phrase in unread_words(text))
        try:
            schedule = read(text, zone=HOME, now=NOW).schedule
            if schedule and next_after(schedule, NOW):
                check(schedule, NOW)
            else:
                continue
        except Invalid:
            continue

        assert reads_back(schedule), text
        understood += 1
    assert understood > 200


@cache
def clock_around_changes(name):
    """For each 2027 change, every minute of the surrounding three days, with what the clock showed."""
    zone = ZoneInfo(name)
    noons = [datetime.combine(date(2027, 1, 1) + timedelta(days=n), time(12), UTC) for n in range(365)]
    changes = [
        a for a, b in pairwise(noons) if a.astimezone(zone).utcoffset() != b.astimezone(zone).utcoffset()
    ]
    spans = [[noon + MINUTE * n for n in range(-1440, 2880)] for noon in changes]
    return [[(moment, moment.astimezone(zone).replace(tzinfo=None)) for moment in span] for span in spans]


def walked(clock, hours, minutes, wildcard):
    """What Debian cron does when it wakes each minute."""
    fired, furthest = [], clock[0][1]
    for moment, wall in clock[1:]:
        unseen = [furthest + MINUTE * n for n in range(1, (wall - furthest) // MINUTE + 1)]
        if any(due.hour in hours and due.minute in minutes for due in ([wall] if wildcard else unseen)):
            fired.append(moment.timestamp())
        furthest = max(furthest, wall)
    return fired


@pytest.mark.parametrize("zone", ZONES)
def test_firings_match_a_walk_of_the_clock_across_every_change(zone):
    pick = random.Random(zone)
    lines = [f"{minute} {hour}" for hour in (0, 1, 2, 3, 23) for minute in (0, 45)]
    lines += ["15,30 2", "0 *", "*/20 *", "0 */2", "*/15 0-2", "0 0-23", "30 1-3", "0-59 23"]
    lines += [" ".join(random_cron(pick)[:2]) for _ in range(6)]
    assert len(clock_around_changes(zone)) == 2
    for clock in clock_around_changes(zone):
        for line in lines:
            minutes, hours = (
                range(60) if field == ["*"] else field for field in croniter.expand(f"{line} * * *")[0][:2]
            )
            wanted = walked(clock, hours, minutes, line[0] == "*" or " *" in line)
            schedule = read(f"{line} * * *", zone=zone, now=NOW).schedule

            firings = upcoming(schedule, clock[0][0], len(wanted))

            assert [firing.timestamp() for firing in firings] == wanted, line
            for earlier, later in list(pairwise(firings))[:: len(firings) // 100 + 1]:
                assert next_after(schedule, earlier).timestamp() == later.timestamp(), line
                assert latest(schedule, later).timestamp() == later.timestamp(), line
                just_before = later.astimezone(UTC) - timedelta(seconds=1)
                assert latest(schedule, just_before).timestamp() == earlier.timestamp(), line
