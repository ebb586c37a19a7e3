import pytest

from automations.schedule import check, describe, read, search_zones, unread_words, zone_named
from automations.schedule.rescheduling import amended
from automations.support.errors import Invalid
from benchmarks.schedule_phrases.labels import HOME, NOW, ROUNDS, cases, verdict

# Phrases with a meaning that the grammar declines to guess at.
DECLINED = {
    "every day at quarter of nine",
    "q4h",
    "on the 10th of the first month of each quarter",
    "2 Feb 27 at 9am",
}


def reading(text, zone=HOME):
    return read(text, zone=zone, now=NOW)


@pytest.mark.parametrize("path", ROUNDS, ids=lambda path: path.stem)
def test_labelled_phrases_are_read_as_labelled(path):
    outcomes = {phrase: verdict(phrase, label) for phrase, label in cases(path)}

    assert outcomes == {phrase: "refused" if phrase in DECLINED else "right" for phrase in outcomes}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("daily from Monday to Friday", "every weekday at 09:00"),
        ("Mondays until Friday 5 March", "every Monday at 09:00, until Friday 5 March 2027"),
        ("Tuesdays at 2 until next month", "every Tuesday at 14:00, until Sunday 31 January 2027"),
        ("every sat for up to 2 months", "every Saturday at 09:00, until Saturday 6 March 2027"),
        ("every month at the end", "on the last day of every month at 09:00"),
        ("monthly, at the beginning at 10am", "on the 1st of every month at 10:00"),
        ("every week at the end at 5pm", "every Friday at 17:00"),
        ("every 1H30M", "every 90 minutes"),
        ("every 1st day", "on the 1st of every month at 09:00"),
        (
            "every day for next week",
            "every day at 09:00, starting Monday 11 January 2027, until Sunday 17 January 2027",
        ),
        ("daily at 9+2", "every day at 09:00 and 14:00"),
        ("every 15 min 7-9pm", "every day, every 15 minutes from 19:00 to 21:00"),
        ("Saturday nights at 1", "every Sunday at 01:00"),
        (
            "every Monday and the 1st of each month",
            "every Monday at 09:00; on the 1st of every month at 09:00",
        ),
        ("daily at 8 for 3 days", "every day at 08:00, until Saturday 9 January 2027"),
        ("tomorrow at 9 and 5", "on Thursday 7 January 2027 at 09:00 and 17:00"),
        ("0 9 31 * *", "on the 31st of every month at 09:00, skipping shorter months"),
        ("0 9 1 * 1#2", "on the 1st of every month at 09:00; on the second Monday of every month at 09:00"),
        ("2027-10-31T02:30+01:00", "once on 2027-10-31T02:30:00+01:00"),
        ("2027-03-28 02:30", "once on Sunday 28 March 2027 at 03:00"),
        ("\ufeff “every\u00a0Monday\nat ９” ", "every Monday at 09:00"),
    ],
)
def test_a_phrase_is_described_as_it_was_meant(text, words):
    assert describe(reading(text).schedule) == words


@pytest.mark.parametrize(
    ("text", "remark"),
    [
        ("every Friday", "09:00"),
        ("daily at 4", "16:00"),
        ("monthly on the 31st at 9am", "last day"),
        ("every other Friday at 3pm", "Friday 8 January"),
        ("daily at 9am IST", "Asia/Kolkata"),
        ("weekdays at 9am except holidays", "Germany"),
        ("Friday at 4pm", "once"),
        ("tomorrow at midnight", "start of the day"),
        ("weekly at 9am", "Monday"),
        ("daily at 9am until March", "31 March"),
        ("every wednesay at 9am", "wednesday"),
    ],
)
def test_an_assumption_is_stated(text, remark):
    (sentence,) = reading(text).assumed

    assert remark in sentence


@pytest.mark.parametrize("text", ["every Monday at 8:30am", "daily at 04:00", "hourly", "0 9 * * 1-5"])
def test_a_complete_phrase_assumes_nothing(text):
    assert reading(text).assumed == ()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("every day at 9 unless it rains", "“unless”"),
        ("every second Tuesday", "every 2 weeks on Tuesday"),
        ("next Friday at 3pm", "8 January"),
        ("daily at 6 and 9", "am or pm"),
        ("every day and night", "night"),
        ("every week twice", "twice"),
        ("every 5 minutes for 2 hours on Mondays", "range"),
        ("quarterly on the 15th starting February", "months"),
        ("every 13 May if it is a Friday", "date"),
        ("weekdays at 9 except holidays; weekends at 10", "last"),
        ("daily until 0th", "0th"),
        ("2027-00-00", "2027-00-00"),
        ("in 999999 years", "2199"),
        ("in 999999 weeks", "far"),
        ("every 400 days", "366"),
        ("daily, 5000 times", "1000"),
        ("0 9 15W * *", "cron"),
        ("every second", "1 second"),
        ("last Friday before month end", "before"),
        ("daily by Friday", "one day"),
        ("daily at 6pm until 8", "date"),
        ("every hour 30", "30"),
        ("every Monday and Jan 12", "date"),
        ("every quarter in February", "months"),
        ("daily from the 11th until the 15th", "some days"),
        ("daily at 5 at night", "am or pm"),
        ("", "empty"),
        ("daily " * 1000, "characters"),
    ],
    ids=lambda value: value[:40],
)
def test_a_refusal_names_its_cause(text, cause):
    with pytest.raises(Invalid, match=cause):
        check(reading(text).schedule, NOW)


def test_holidays_need_a_country_when_the_zone_has_none():
    with pytest.raises(Invalid, match="whose holidays"):
        reading("weekdays except holidays", zone="UTC")


@pytest.mark.parametrize(
    ("text", "home", "zone"),
    [
        ("europe/berlin", "UTC", "Europe/Berlin"),
        ("EST", HOME, "America/New_York"),
        ("IST", HOME, "Asia/Kolkata"),
        ("IST", "Europe/Dublin", "Europe/Dublin"),
        ("MST", "America/Phoenix", "America/Phoenix"),
        ("CET", "Europe/Paris", "Europe/Paris"),
        ("CET", "Europe/London", "Europe/Berlin"),
        ("Zürich time", HOME, "Europe/Zurich"),
        ("Japan", HOME, "Asia/Tokyo"),
        ("GMT+5:30", HOME, "UTC+05:30"),
        ("-08:00", HOME, "UTC-08:00"),
    ],
)
def test_a_zone_is_found_by_what_people_call_it(text, home, zone):
    assert zone_named(text, home=home) == zone


@pytest.mark.parametrize("text", ["", "Australia", "UTC+25", "../../etc/passwd", "x" * 10_000], ids=len)
def test_what_names_no_single_zone_is_refused(text):
    with pytest.raises(Invalid, match="Europe/Berlin"):
        zone_named(text, home=HOME)


def test_the_zone_picker_puts_the_best_match_first():
    assert search_zones("new y", 5) == ["America/New_York"]
    assert search_zones("ist", 3) == ["Asia/Kolkata", "Europe/Dublin", "Asia/Jerusalem"]
    assert "America/Manaus" in search_zones("brazil", 50)
    assert len(search_zones("", 20)) == 20


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Summarise #eng at noon and post it here", ["at noon"]),
        ("post the digest at 9, Pacific time, except holidays", ["at 9", "Pacific time", "except holidays"]),
        ("check prices daily until March", ["daily", "until March"]),
        ("remind @sam on Fridays at 4:30pm EST", ["on Fridays", "at 4:30pm", "EST"]),
        ("Write a weekly digest of Monday's notes", []),
        ("Look at 3 competitors and their response time in #daily-standup", []),
        ("List what may slip, from https://example.com:8080/daily", []),
    ],
)
def test_words_that_say_when_are_found_in_a_request(text, found):
    assert unread_words(text) == found


def test_a_capital_m_is_refused_as_months_or_minutes():
    with pytest.raises(Invalid, match="months or minutes"):
        reading("every 4M")


def test_nothing_is_called_assumed_that_was_plain_or_never_said():
    assert reading("weekdays at 9:15").assumed == ()
    assert len(reading("hourly during office hours").assumed) == 1


@pytest.mark.parametrize(
    ("before", "change", "after"),
    [
        ("every other Monday at 10", "Tuesdays", "every 2 weeks on Tuesday at 10:00"),
        ("every other Monday at 10", "every Tuesday", "every Tuesday at 10:00"),
        ("every 3 months on the 1st", "the 15th", "every 3 months on the 15th at 09:00"),
        ("every hour", "on weekdays", "every weekday, every hour at :00"),
        ("hourly from 9am to 5pm on weekdays", "Saturdays", "every Saturday, every hour from 09:00 to 17:00"),
        ("every Monday at 7am", "Tuesday mornings", "every Tuesday at 07:00"),
        ("every Monday at 7am", "Tuesday evenings", "every Tuesday at 18:00"),
    ],
)
def test_a_change_of_days_keeps_the_pace_and_the_time(before, change, after):
    assert describe(amended(reading(before).schedule, change, NOW, whole=False).schedule) == after
