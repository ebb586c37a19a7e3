"""Builds the schedule that a phrase's clauses add up to."""

from datetime import date, datetime, timedelta

from automations.schedule import places
from automations.schedule.clocks import HOUR, USUAL_HOUR, settled, shown, times_of
from automations.schedule.dates import RECENT, days_of, later
from automations.schedule.days import moment_of
from automations.schedule.firings import latest, next_after, upcoming
from automations.schedule.groups import DAY_SUBJECTS, TIME_SUBJECTS
from automations.schedule.model import DAY, MOST_FIRINGS, Schedule, clock_at
from automations.schedule.rules import by_day, excepted, merged, on_days, rules_of, skipped_dates, stride_of
from automations.schedule.said import Bound, Context, Day, Expected, Facts, Pick, Span, Time
from automations.schedule.wording import END_OF_DAY, describe_date, describe_moment
from automations.support.errors import Invalid

SECOND = timedelta(seconds=1)
LIMITS = frozenset({"start", "end", "lasting", "count"})
# All that can be said beside a plain date.
DATED = TIME_SUBJECTS | {
    "dates",
    "each",
    "opens",
    "split",
    "bare_time",
    "fixed",
    "extra_times",
    "all_day",
    "office_hours",
    "vague",
}


def schedule_of(overall: Facts, groups: list[Facts], context: Context) -> Schedule:
    group = groups[0]
    if len(groups) == 1:
        _hand_times_to_group(overall, group)
        _tidy_interval(group)
    if not any(some.keys() & (DAY_SUBJECTS | TIME_SUBJECTS) for some in groups):
        raise Invalid("That does not say when or how often. Try “every weekday at 9am” or “tomorrow at 3pm”.")
    if "once" in overall and (overall.keys() & LIMITS or any("each" in some for some in groups)):
        raise Invalid("That says both once and again. Try “once a week on Monday” or “once on 3 March”.")
    unrestricted = group.keys() <= {"interval", "each", "opens", "all_day"} and "period" not in overall
    if len(groups) == 1 and "interval" in group and unrestricted:
        return _interval(overall, group["interval"], context)
    if all("dates" in some for some in groups) and not any(_repeats(some) for some in groups):
        return _on_dates(overall, groups, context)
    dated = [some for some in groups if "dates" in some]
    if len(dated) < len(groups) and not all(map(_repeats, dated)):
        raise Invalid("That mixes a date with other days. Make a separate automation for each.")
    return _calendar(overall, groups, context)


def _repeats(group: Facts) -> bool:
    """Whether its days come round again. "Hourly tomorrow" repeats only within the day."""
    return "repeat" in group or ("each" in group and not group.keys() & {"interval", "minutes"})


def _hand_times_to_group(overall: Facts, group: Facts) -> None:
    """In "daily starting Monday at 9", or "starting at 9 until 5", the times are the schedule's own."""
    start, end = (overall.get(side, Bound(None)) for side in ("start", "end"))
    if not group.keys() & {"interval", "minutes"}:
        side, bound = ("start", start) if start.times else ("end", end)
        if bound.times and "times" not in group and (bound.day or side == "start"):
            group["times"] = bound.times
            overall[side] = bound._replace(times=())
            if not bound.day:
                del overall[side]
        return
    opens, closes = (bound.times if bound.day is None else () for bound in (start, end))
    daily = group.keys() & DAY_SUBJECTS
    if ((opens and closes) or (daily and (opens or closes))) and "windows" not in group:
        if len(opens) > 1 or len(closes) > 1:
            raise Invalid("A range has one start and one end. Try “every hour from 9am to 5pm”.")
        ends = (*opens, Time(0, exact=True))[0], (*closes, Time(23, 59, exact=True))[0]
        group["windows"] = (ends,)
        for side, times in (("start", opens), ("end", closes)):
            if times:
                del overall[side]


def _tidy_interval(group: Facts) -> None:
    if "interval" not in group:
        return
    if (count := group.pop("frequency", 1)) != 1 and "repeat" not in group:
        if "minutes" in group and len(set(group["minutes"])) == count:
            return
        if not count or group["interval"] % count or "minutes" in group:
            raise Invalid("Say how far apart the runs are, as in “every 20 minutes”.")
        group["interval"] //= count
    elif count != 1:
        group["frequency"] = count
    times = () if "extra_times" in group else group.get("times", ())
    minutes = [t.hour for t in times if t == Time(t.hour, exact=t.exact) and (t.exact or t.hour > 12)]
    if times and group["interval"] == HOUR and len(minutes) == len(times) and "minutes" not in group:
        # "Hourly at 15".
        group["minutes"] = minutes
        del group["times"]
    elif times and group["interval"] % DAY == 0 and "repeat" not in group:
        group["repeat"] = (group.pop("interval") // DAY, "day")
    elif len(times) * group["interval"] == DAY:
        # "Every 12 hours at 9am and 9pm" has said it all in the times.
        del group["interval"]


def _at(day: date, seconds: int, context: Context) -> datetime:
    assert context.now.tzinfo is not None
    return moment_of(day + timedelta(days=seconds // DAY), clock_at(seconds % DAY), context.now.tzinfo)


def moment_of_bound(bound: Bound, context: Context, after: datetime | None, unsaid: int | None) -> datetime:
    """The moment of a start or an end.

    A start with no time of day is at `unsaid`. With None for that it is an end, which takes in its whole day.
    """
    day, origin = bound.day, after or context.now
    if len(bound.times) > 1:
        raise Invalid("A start or an end has one time. Try “every day at 9am and 5pm, starting Monday”.")
    seconds = settled(bound.times, context)
    if day is None:
        moment = _at(origin.date(), seconds[0], context)
        passed = moment.timestamp() <= origin.timestamp()
        return _at(origin.date(), seconds[0] + DAY, context) if passed else moment
    if day.stamp:
        return day.stamp.astimezone(context.now.tzinfo)
    if day.ahead and day.ahead.seconds and not seconds:
        return later(context.now, day.ahead)
    earliest = origin.date() - (RECENT if unsaid is not None and day.month and day.day else timedelta())
    first, last = days_of(day, context, earliest)
    chosen = (last if unsaid is None else first) + timedelta(days=bound.exclusive * (unsaid is not None))
    if bound.exclusive and unsaid is None:
        chosen = first - timedelta(days=1)
        if day.unit:
            context.assume(Expected(f"It runs up to and including {describe_date(chosen)}."))
    elif unsaid is None and first != last:
        context.assume(Expected(f"It runs up to and including {describe_date(last)}."))
    if seconds or unsaid is not None:
        return _at(chosen, seconds[0] if seconds else unsaid or 0, context)
    return datetime.combine(chosen, END_OF_DAY, context.now.tzinfo)


def _limits(overall: Facts, context: Context, unsaid: int) -> Facts:
    """The schedule's start, end and count, as its fields. A start with no time is at `unsaid`."""
    if "period" in overall:
        if overall.keys() & {"start", "end"}:
            raise Invalid("That gives its dates twice. Try “every day from 10 March to 20 March”.")
        period = Bound(overall["period"])
        begun = days_of(overall["period"], context)[0] <= context.today
        overall = overall | {"end": period} | ({} if begun else {"start": period})
    start = moment_of_bound(overall["start"], context, None, unsaid) if "start" in overall else None
    end = moment_of_bound(overall["end"], context, start, None) if "end" in overall else None
    if "lasting" in overall:
        if end:
            raise Invalid("That gives two ends. Keep either “for 2 weeks” or “until 3 March”.")
        end = later(start or context.now, overall["lasting"])
        # Five days from Monday end with Friday, while two hours from 9 take in 11.
        end -= SECOND * bool(start and not overall["lasting"].seconds)
    if start and end and end < start:
        raise Invalid("That schedule ends before it starts. Try “every day from 10 March to 20 March”.")
    count = overall.get("count")
    if count is not None and not 1 <= count <= MOST_FIRINGS:
        raise Invalid(f"A schedule can run from 1 to {MOST_FIRINGS} times. For more, give an end date.")
    counted_from = context.now if count and not start else None
    return {"start": start, "end": end, "count": count, "counted_from": counted_from}


def _drop_start_today(overall: Facts) -> bool:
    """ "Starting today" adds nothing, and must not use up a count on firings that are already past."""
    start = overall.get("start")
    if start and start.day and start.day.ahead is not None and not any(start.day.ahead) and not start.times:
        del overall["start"]
        return True
    return False


def _interval(overall: Facts, seconds: int, context: Context) -> Schedule:
    if not seconds:
        raise Invalid("The gap between runs cannot be zero. Try “every 15 minutes”.")
    _drop_start_today(overall)
    limits = _limits(overall, context, USUAL_HOUR * HOUR)
    start: Bound | None = overall.get("start")
    if start and start.day and not (start.times or start.day.stamp or (start.day.ahead or (0,))[-1]):
        context.assume(f"No time was given, so it starts at {shown(USUAL_HOUR * HOUR)}.")
    anchor = None if start else context.now
    return Schedule(timezone=context.zone, every_seconds=seconds, anchor=anchor, **limits)


def _on_dates(overall: Facts, groups: list[Facts], context: Context) -> Schedule:
    if overall.keys() - {"once"} or any(group.keys() - DATED for group in groups):
        raise Invalid("That mixes a date with other days. Try “3 March at 9am” or “daily until 3 March”.")
    day: Day = groups[0]["dates"][0]
    timed = groups[0].keys() & TIME_SUBJECTS
    if any(other.stamp or (other.ahead and other.ahead.seconds) for g in groups for other in g["dates"]):
        if timed or len(groups) > 1 or len(groups[0]["dates"]) > 1:
            raise Invalid("That gives two times. Try “in 2 hours” or “tomorrow at 3pm”.")
        return Schedule(timezone=context.zone, once=moment_of_bound(Bound(day), context, None, 0))
    rules, dates = [], []
    for group in groups:
        seconds, windows = times_of(group, context)
        for said in group["dates"]:
            first = days_of(said, context)[0]
            if said.month and not said.year and first.year != context.today.year:
                context.assume(f"The date is taken as {describe_date(first)}.")
            for late, rule in by_day(seconds, windows):
                # Said just after midnight, "tonight at 1am" is this same night.
                still_tonight = first == context.today and rule.times and rule.times[0] > context.now.time()
                dates.append(chosen := first + timedelta(days=late and not (still_tonight and said.ahead)))
                rules.append(on_days(rule, Pick(days=(chosen.day,)), (chosen.month,)))
    if len(rules) == 1 and len(rules[0].times) == 1 and not rules[0].windows:
        assert context.now.tzinfo is not None
        return Schedule(
            timezone=context.zone, once=moment_of(dates[0], rules[0].times[0], context.now.tzinfo)
        )
    if max(dates) - min(dates) >= timedelta(days=365):
        raise Invalid("Those dates are a year or more apart. Make a separate automation for each.")
    end = datetime.combine(max(dates), END_OF_DAY, context.now.tzinfo)
    return Schedule(timezone=context.zone, rules=merged(rules), start=_at(min(dates), 0, context), end=end)


def _calendar(overall: Facts, groups: list[Facts], context: Context) -> Schedule:
    if overall.get("lasting", Span()).seconds and any(group.keys() & {"pick", "times"} for group in groups):
        raise Invalid("Give the hours as a range, as in “every 5 minutes from 9am to 11am on Mondays”.")
    timeless = any(overall[side].day is None for side in overall.keys() & {"start", "end"})
    if timeless and any(not group.keys() & {"interval", "minutes"} for group in groups):
        raise Invalid("Give the start or end as a date, as in “daily at 9am until 20 March”.")
    single = _happens_once(overall, groups, context)
    named_start = overall.get("start")
    from_today = _drop_start_today(overall)
    limits = _limits(overall, context, 0)
    start: datetime | None = limits["start"]
    first_day = (start or context.now).date() if named_start else None
    rules = merged([rule for group in groups for rule in rules_of(group, context, first_day)])
    strides = {stride_of(group) for group in groups}
    if len(strides) > 1:
        raise Invalid("Those parts repeat at different paces. Make a separate automation for each.")
    if (count := overall.get("count_before_times", 0)) > 1 and count == len(rules[0].times):
        raise Invalid(f"“{count} times” could be each day or in all. Say “a day” after it, or put it last.")
    if "day_count" in overall:
        if len(rules) > 1 or "count" in overall:
            raise Invalid("Give one count for the whole schedule, as in “every Monday at 9am, 3 times”.")
        count = overall["day_count"] * (len(rules[0].times) + sum(len(w.seconds) for w in rules[0].windows))
        limits = _limits(overall | {"count": count}, context, 0)
    schedule = Schedule(
        timezone=context.zone,
        rules=rules,
        skip_holidays=_region(groups, context),
        skip_dates=tuple({text for group in groups for text in skipped_dates(group, context)}),
        **limits,
    )
    if stride := strides.pop():
        # The interval is counted from this date even if it is skipped.
        region = schedule.skip_holidays if rules[0].working_days else None
        unbounded = Schedule(timezone=context.zone, rules=rules, skip_holidays=region)
        origin = _at(context.today, 0, context) if from_today else start
        anchor = next_after(unbounded, origin - SECOND if origin else context.now) or context.now
        schedule = schedule.changed(every=stride, anchor=anchor)
        if from_today and (first := next_after(schedule, context.now)):
            # The interval is counted from today even when today's firing is past.
            schedule = schedule.changed(start=first, anchor=first, counted_from=None)
        if not named_start:
            context.assume(Expected(f"It starts with the coming one, on {describe_date(anchor.date())}."))
    if "lasting" in overall:
        schedule = _ending_on_a_date(schedule)
    firings = upcoming(schedule, context.now, 2) if single else []
    if single and firings and ("period" not in overall or len(firings) == 1):
        moment = describe_moment(firings[0], schedule.tzinfo)
        if not overall.keys() & {"once", "period"}:
            context.assume(f"It runs once, on {moment}. Say “every” to repeat it.", "repeat")
        return Schedule(timezone=context.zone, once=firings[0])
    if any("months" in group for group in groups) and not (
        schedule.end or any(r.days or r.nth for r in rules)
    ):
        context.assume("It runs in those months every year.")
    return schedule


def _ending_on_a_date(schedule: Schedule) -> Schedule:
    """The same firings, ending with a whole day rather than at whatever minute the person asked."""
    if not (last := schedule.end and latest(schedule, schedule.end)):
        return schedule
    tidier = schedule.changed(end=datetime.combine(last, END_OF_DAY, last.tzinfo))
    return schedule if next_after(tidier, last) else tidier


def _happens_once(overall: Facts, groups: list[Facts], context: Context) -> bool:
    """Whether it names one occasion ("Friday at 4", "at noon") and nothing says that it comes round again."""
    group = groups[0]
    pick: Pick = group.get("pick", Pick())
    chosen = len(pick.positions or (0,)) * (len(pick.weekdays) or 1)
    repeats = group.keys() & {"each", "repeat", "minutes", "except"} or overall.keys() & LIMITS
    many = (
        len(groups) > 1 or chosen > 1 or len(group.get("months", ())) > 1 or len(group.get("times", ())) > 1
    )
    if not repeats and pick.nth == (-1,) and "months" not in group and "period" not in overall:
        raise Invalid("That could be in the past. Try “the last Friday of every month”.")
    if "period" in overall and not repeats and "pick" not in group:
        raise Invalid("Say which day, as in “Monday next week at 9am” or “every day next week at 9am”.")
    if not repeats and "pick" not in group and group.keys() & {"months", "bare_time"}:
        raise Invalid("That does not say which day and time. Try “3 March at 9am” or “every day at 9am”.")
    monthly = (pick.nth or pick.working_days) and not ({"months", "period", "once"} & {*group, *overall})
    if "once" in overall and many:
        raise Invalid("That says once but names several times. Try “once on 3 March at 9am”.")
    if not repeats and (many or monthly) and "period" not in overall and len(pick.weekdays) < 2:
        context.assume("It is taken to repeat. Give a date to run it only once.", "days")
    return not repeats and ("period" in overall or not (many or monthly))


def _region(groups: list[Facts], context: Context) -> str | None:
    named = {region for group in groups for region in excepted(group, "holidays")}
    if not named:
        return None
    if len(named) > 1:
        raise Invalid("Only one country's holidays can be skipped. Try “except US holidays”.")
    if region := named.pop():
        return str(region)
    if not (region := places.region_of_zone(context.zone)):
        raise Invalid("Say whose holidays to skip, as in “except US holidays”.")
    context.assume(f"Holidays are taken as the public holidays of {places.name_of(region)}.")
    return region
