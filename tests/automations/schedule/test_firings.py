import subprocess
import sys
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from pydantic import ValidationError

from automations.schedule import (
    Schedule,
    anchored,
    check,
    latest,
    next_after,
    one_cadence_back,
    read,
    upcoming,
)
from automations.support.errors import Invalid
from benchmarks.schedule_phrases.labels import HOME, NOW

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
at = datetime.fromisoformat


def said(text, now=NOW):
    return read(text, zone=HOME, now=now).schedule


def test_an_interval_first_fires_one_interval_after_it_is_saved():
    saved = anchored(said("every 45 minutes"), NOW + 3 * HOUR, None)

    assert next_after(saved, NOW) == at("2027-01-06T14:05+01:00")


def test_an_interval_does_not_drift_or_follow_the_clocks():
    assert next_after(said("every 24 hours"), at("2027-07-01T00:00+02:00")) == at("2027-07-01T11:20+02:00")


@pytest.mark.parametrize("text", ["every 45 minutes", "every other Friday", "daily at 8am, 20 times"])
def test_saving_the_same_cadence_again_moves_nothing(text):
    first, later = said(text), NOW + 5 * DAY + HOUR

    assert anchored(said(text, later), later, first) == first


def test_a_new_time_of_day_keeps_the_same_alternate_weeks():
    later = NOW + 7 * DAY

    saved = anchored(said("every other Friday at 8am", later), later, said("every other Friday at 3pm"))

    assert next_after(saved, later) == at("2027-01-22T08:00+01:00")


def test_a_new_cadence_moves_the_anchor():
    later = NOW + timedelta(minutes=7)

    assert next_after(anchored(said("every 2 hours"), later, said("hourly")), later) == later + 2 * HOUR


def test_a_new_count_starts_on_saving_and_keeps_the_beat():
    later = NOW + 30 * DAY + HOUR / 2

    saved = anchored(said("hourly, 2 times", later), later, said("hourly"))

    assert upcoming(saved, later, 5) == [later + HOUR / 2, later + HOUR * 1.5]


def test_removing_a_start_date_starts_it_now():
    assert next_after(anchored(said("hourly"), NOW, said("hourly starting 1 March")), NOW) == NOW + HOUR


@pytest.mark.parametrize("text", ["in 20 minutes", "hourly starting tomorrow", "daily from 1 March, 3 times"])
def test_one_offs_and_start_dates_do_not_move_on_saving(text):
    assert anchored(said(text), NOW + HOUR, None) == said(text)


def test_a_holiday_does_not_shift_alternate_weeks():
    schedule = said("every other Monday starting 18 January, except US holidays")

    assert next_after(schedule, NOW) == at("2027-02-01T09:00+01:00")


def test_the_two_halves_of_a_repeated_hour_get_their_own_answers():
    first = datetime(2027, 10, 31, 2, 10, tzinfo=ZoneInfo(HOME))

    answers = [next_after(said("*/30 * * * *"), first.replace(fold=fold)).isoformat() for fold in (0, 1)]

    assert answers == ["2027-10-31T02:30:00+02:00", "2027-10-31T02:30:00+01:00"]


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("* * * * *", "2047-01-01T00:00+01:00"),
        ("every 7 minutes, 3 times", "2027-01-06T10:41+01:00"),
        ("weekdays at 9 until Jan 10", "2027-01-08T09:00+01:00"),
        ("tomorrow at 3pm", "2027-01-07T15:00+01:00"),
    ],
)
def test_the_latest_firing_is_found_after_a_long_downtime(text, last):
    assert latest(said(text), at("2047-01-01T00:00:30+01:00")) == at(last)


@pytest.mark.parametrize("text", ["hourly", "tomorrow at 3pm", "daily from 1 March", "every other Friday"])
def test_there_is_no_latest_firing_before_the_first(text):
    assert latest(said(text), NOW + HOUR / 2) is None


@pytest.mark.parametrize(
    ("text", "back"),
    [
        ("hourly", HOUR),
        ("weekdays at 9 starting Monday", 3 * DAY),
        ("every other Friday", 14 * DAY),
        ("monthly", 31 * DAY),
        ("in 20 minutes", DAY),
    ],
)
def test_a_first_run_covers_one_cadence(text, back):
    due = next_after(said(text), NOW)

    assert due - one_cadence_back(said(text), due) == back


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("today at 8am", "past"),
        ("daily at 9 until 2027-01-02", "past"),
        ("0 9 30 2 *", "never"),
        ("every 10 minutes", "10 minutes apart"),
        ("*/25 * * * *", "10 minutes apart"),
        ("daily at 23:55 and 00:05", "10 minutes apart"),
        ("Fridays at 9:00; the 13th of every month at 9:05", "5 minutes apart"),
        ("daily at 01:50 and 02:30", "10 minutes apart"),
    ],
)
def test_a_schedule_that_cannot_be_kept_is_refused(text, cause):
    with pytest.raises(Invalid, match=cause):
        check(said(text), NOW, shortest_gap=HOUR / 4)


@pytest.mark.parametrize("text", ["*/15 * * * *", "Mondays at 9:00 and Tuesdays at 9:05", "every Feb 29"])
def test_a_schedule_that_keeps_its_distance_is_accepted(text):
    assert check(said(text), NOW, shortest_gap=HOUR / 4) is None


def test_the_stored_form_is_stable():
    stored = {
        "timezone": HOME,
        "rules": [{"times": ["15:00:00"], "weekdays": ["fri"]}],
        "every": {"count": 2, "unit": "week"},
        "anchor": "2027-01-08T15:00:00+01:00",
        "skip_holidays": "DE",
    }

    schedule = said("every other Friday at 3pm except holidays")

    assert schedule.model_dump(mode="json") == stored
    assert {Schedule.model_validate(stored)} == {schedule}


@pytest.mark.parametrize(
    "fields",
    [
        {"rules": []},
        {"when": "daily"},
        {"timezone": "Mars/Olympus"},
        {"once": "2027-03-01T09:00:00Z"},
        {"rules": [], "once": "2027-03-01T09:00:00"},
        {"rules": [], "every_seconds": 60},
        {"rules": [{"weekdays": ["mon"]}]},
        {"rules": [{"times": [900]}]},
        {"rules": [{"times": ["09:00"], "nth": [1]}]},
        {"rules": [{"times": ["09:00"], "days": [0]}]},
        {"rules": [{"windows": [{"first": "17:00", "last": "09:00", "every_minutes": 5}]}]},
        {"every": {"count": 2, "unit": "week"}, "anchor": "2027-03-01T09:00:00Z"},
        {"count": 3},
        {"skip_holidays": "US-XX"},
        {"skip_dates": ["02-30"]},
        {"start": "2027-03-02T00:00:00Z", "end": "2027-03-01T00:00:00Z"},
    ],
    ids=str,
)
def test_a_stored_form_that_makes_no_sense_is_refused(fields):
    with pytest.raises(ValidationError):
        Schedule.model_validate({"timezone": HOME, "rules": [{"times": ["09:00"]}]} | fields)


def test_firing_loads_neither_the_grammar_nor_the_holidays():
    script = (
        "import sys, datetime; from automations.schedule import Schedule, next_after\n"
        "next_after(Schedule(timezone='UTC', rules=[{'times': ['09:00']}]), datetime.datetime.now(datetime.UTC))\n"
        "print({'parsy', 'holidays'} & set(sys.modules))"
    )

    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_starting_today_sets_the_beat_even_when_todays_firing_is_past():
    firings = upcoming(said("every other day at 8am starting today, 2 times"), NOW, 5)

    assert firings == [at("2027-01-08T08:00+01:00"), at("2027-01-10T08:00+01:00")]


@pytest.mark.parametrize("now", ["2027-01-06T22:00+01:00", "2027-01-07T00:20+01:00"])
def test_tonight_is_the_same_night_on_either_side_of_midnight(now):
    assert said("tonight at 1am", at(now)).once == at("2027-01-07T01:00+01:00")
