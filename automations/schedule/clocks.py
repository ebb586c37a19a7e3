"""Settles the times of day in a group: morning or afternoon, windows, and what to do when none is given."""

from collections.abc import Sequence

from automations.schedule.cron import window
from automations.schedule.model import DAY, Window, clock_at
from automations.schedule.said import Context, Expected, Facts, Time
from automations.schedule.wording import describe_clock, describe_span
from automations.support.errors import Invalid

HOUR = 3600
NOON = 12 * HOUR
USUAL_HOUR = 9
PLAINLY_MORNING = 8  # from this hour, nobody is surprised that "8:30" is not the evening
# For each part of the day: the hour taken when none is given, and the hours that it can hold.
PARTS = {
    "morning": (9, range(13)),
    "afternoon": (14, range(12, 20)),
    "evening": (18, range(16, 25)),
    "night": (21, range(17, 30)),
}
VAGUE = {"lunchtime": "Lunchtime", "dayend": "The end of the day", "daystart": "The start of the day"}


def shown(seconds: int) -> str:
    return describe_clock(clock_at(seconds % DAY))


def _is_bare(time: Time) -> bool:
    return 1 <= time.hour <= 12 and not (time.exact or time.half or time.part)


def seconds_for(time: Time) -> int:
    """Seconds after midnight. The small hours of a night run past a whole day, into the next."""
    hour = time.hour
    twelve_hour = (
        1 <= hour <= 12
        or (hour == 0 and time.half == "am")
        or (hour < 24 and time.half == "pm" and time.digital)
    )
    if time.minute > 59 or time.second > 59 or (hour, time.minute, time.second) > (24, 0, 0):
        raise Invalid(
            f"{hour}:{time.minute:02} is not a time of day. Try a form such as “9:30am” or “17:00”."
        )
    if time.half and (not twelve_hour or (hour == 0 and time.half == "pm") or time.named):
        raise Invalid(f"“{hour}{time.half}” is not a time of day. Try a form such as “9:30am” or “17:00”.")
    if time.half:
        hour = hour % 12 + (12 if time.half == "pm" else 0)
    elif _is_bare(time):
        hour += 12 if hour <= 6 else 0
    if time.part:
        open_to_choice = hour <= 12 and not (time.half or time.exact)
        choices = (hour % 12, hour % 12 + 12, hour % 12 + 24) if open_to_choice else (hour, hour + 24)
        fitting = [choice for choice in choices if choice in PARTS[time.part][1]]
        if len(fitting) > 1 and open_to_choice and time.part == "night":
            raise Invalid(f"{hour} at night could be early or late. Give the time with am or pm.")
        if not fitting:
            raise Invalid(f"{hour}:{time.minute:02} is not in the {time.part}. Give the time with am or pm.")
        hour = fitting[0]
    seconds = hour * HOUR + time.minute * 60 + time.second - time.early * 60
    return seconds + DAY if seconds < 0 else seconds


def _note(time: Time, seconds: int, context: Context) -> None:
    if time.named in VAGUE:
        context.assume(f"{VAGUE[time.named]} is taken as {shown(seconds)}.")
    elif _is_bare(time) and not (time.digital and time.hour >= PLAINLY_MORNING and seconds < 13 * HOUR):
        said = f"{time.hour}:{time.minute:02}" if time.minute or time.digital else time.hour
        sentence = f"“{said}” is taken as {shown(taken := seconds + time.early * 60)}."
        context.assume(Expected(sentence) if 8 * HOUR <= taken < 18 * HOUR else sentence)  # the working day


def settled(times: Sequence[Time], context: Context) -> list[int]:
    """A list of times, in which a bare hour takes its half of the day from its neighbours if it must."""
    found: list[int] = []
    now = Time(context.now.hour, context.now.minute, exact=True)
    times = [now if time.named == "sametime" else time for time in times]
    railway = any(time.digital and (time.exact or time.hour > 12) for time in times)
    for index, time in enumerate(times):
        seconds = seconds_for(time)
        following = next((other for other in times[index + 1 :] if not _is_bare(other)), None)
        if _is_bare(time) and not (railway and time.digital and time.hour >= 10):
            limit = seconds_for(following) if following else 0
            out_of_order = found and seconds <= found[-1] < seconds + NOON < DAY
            shares_pm = following and following.half and index == 0 and seconds + NOON < limit
            if out_of_order and seconds in found:
                seconds += NOON
            elif seconds >= limit > seconds - NOON >= HOUR:
                seconds -= NOON
            elif out_of_order or shares_pm:
                raise Invalid(f"“{time.hour}” could be morning or evening here. Give each time its am or pm.")
        _note(time, seconds, context)
        found.append(seconds)
    return found


def times_of(group: Facts, context: Context) -> tuple[list[int], list[tuple[Window, bool]]]:
    """A group's fixed times, and its windows with whether each falls after midnight, on the next day."""
    times, parts = group.get("times", ()), group.get("parts", ())
    if (
        group.keys() & {"pick", "dates"}
        and not parts
        and any(t.named == "midnight" and not t.part for t in times)
    ):
        context.assume("Midnight is taken as 00:00, at the start of the day named.")
    if "vague" in group and not group.keys() & {"times", "windows"}:
        raise Invalid("Give the time of day, as in “every morning at 7” or “every hour from 9am to 5pm”.")
    if "interval" in group or "minutes" in group:
        if times and "extra_times" not in group:
            raise Invalid(
                "That gives both a gap between runs and a time of day. "
                "Try “every 2 hours from 9am to 5pm” or “every 2 hours starting at 9am”."
            )
        windows = [w for step in (*group.get("steps", ()), group) for w in _windows(step, context)]
        return settled(times, context), windows
    if group.keys() & {"windows", "all_day"}:
        raise Invalid("That gives a range of times but not how often. Try “every hour from 9am to 5pm”.")
    if not times:
        for part in parts:
            context.assume(f"No time was given, so {part} is taken as {PARTS[part][0]:02}:00.", "hour")
        if not parts:
            context.assume(f"No time was given, so it runs at {USUAL_HOUR:02}:00.", "time")
        return [PARTS[part][0] * HOUR for part in parts] or [USUAL_HOUR * HOUR], []
    if len(times) == 1:
        times *= len(parts) or 1
    if len(parts) not in (0, 1, len(times)):
        raise Invalid("Give each part of the day its time, as in “8 in the morning and 6 in the evening”.")
    for index, part in enumerate(parts * len(times) if len(parts) == 1 else parts):
        times = (*times[:index], times[index]._replace(part=times[index].part or part), *times[index + 1 :])
    return settled(times, context), []


def _ends(first: Time, last: Time, step: int, context: Context) -> tuple[int, int]:
    if "sametime" in (first.named, last.named):
        raise Invalid("Give both ends of the range, as in “every hour from 9am to 5pm”.")
    either = Invalid("That range could be read in two ways. Give both ends with am or pm.")
    if _is_bare(first) and last.part == "night" and first.hour >= 6:
        first = first._replace(part="night")
    start, end = seconds_for(first) % DAY, seconds_for(last)
    if _is_bare(first) and not _is_bare(last) and not (first.digital and first.hour >= 10 and last.exact):
        if start >= end > start - NOON >= HOUR:
            start -= NOON
        elif (last.half or last.part) and start + NOON < end:
            # "7-9pm" shares its pm, unless that leaves hardly a run.
            start += NOON
            if end - start < 3 * step:
                raise either
    if _is_bare(last):
        # The first such hour to come, so "9 to 5" and "8 to 8" are both days, and "10pm to 2" a night.
        end %= NOON
        while end <= start:
            end += NOON
        if _is_bare(first) and end > DAY:
            raise either
    _note(first, start, context)
    _note(last, end, context)
    return start, end + DAY if end < start or (end == start and not first.digital) else end


def _windows(facts: Facts, context: Context) -> list[tuple[Window, bool]]:
    step, minutes = facts.get("interval", HOUR), facts.get("minutes", ())
    if step % 60 or not 0 < step < DAY:
        raise Invalid(
            "With days or hours named, the gap must be whole minutes and under a day. "
            "Try “every 30 minutes from 9am to 5pm on weekdays”."
        )
    if any(not 0 <= minute < 60 for minute in minutes) or (minutes and step % HOUR and HOUR % step):
        raise Invalid("Those minutes do not fit that gap. Try “every hour at :15” or “every 30 minutes”.")
    if step < HOUR and len({minute * 60 % step for minute in minutes}) > 1:
        raise Invalid(f"Those minutes are not {describe_span(step)} apart. Try “every hour at :10 and :40”.")
    parts = facts.get("parts", ())
    if len(parts) > 1 or (parts and "windows" not in facts):
        raise Invalid("Say which hours that covers, as in “every hour from 9am to noon”.")
    if "office_hours" in facts:
        context.assume("Business hours are taken as 09:00 to 17:00 on weekdays, unless days are named.")
    spans = [
        _ends(first._replace(part=first.part or next(iter(parts), None)), last, step, context)
        for first, last in facts.get("windows", ())
    ]
    if not spans and step != HOUR and (not minutes or step > HOUR):
        context.assume(Expected("The gaps are counted from midnight each day."))
    windows = []
    for start, end in spans or [(0, DAY - 1)]:
        for first in {start + (minute * 60 - start) % min(step, HOUR) for minute in minutes} or {start}:
            firings = range(first, min(end, first + DAY - 1) + 1, step)
            for late in (False, True):
                if half := [seconds % DAY for seconds in firings if (seconds >= DAY) == late]:
                    windows.append((window(half[0], half[-1], step, "fixed" in facts), late))
    return windows
