"""The schedule's pickers. They become words, so that one reader decides what every schedule means."""

from datetime import datetime

from pydantic import BaseModel

from automations import schedule as schedules
from automations.schedule import Schedule
from automations.schedule.model import WEEKDAYS, WORKWEEK
from automations.schedule.wording import DAY_NAMES, numbered
from automations.support.errors import Invalid

REPEATS = {
    "hour": "Every hour",
    "day": "Every day",
    "weekday": "Every weekday",
    "days": "On chosen days",
    "month": "Every month",
    "words": "In my own words",
    "cron": "Cron",
    "none": "No schedule: only on demand",
}
DAYS: dict[str, str] = dict(zip(WEEKDAYS, DAY_NAMES, strict=True))
MINUTES = {str(minute): f":{minute:02}" for minute in range(60)}
DATES = {**{str(day): f"The {numbered(day)}" for day in range(1, 32)}, "-1": "The last day"}


class Timing(BaseModel):
    zone: str
    repeat: str = "weekday"
    time: str = "09:00"
    minute: str = "0"
    days: list[str] = ["mon"]
    date: str = "1"
    words: str = ""
    cron: str = ""

    @property
    def text(self) -> str:
        return {
            "hour": f"every hour at {MINUTES[self.minute]}",
            "day": f"every day at {self.time}",
            "weekday": f"every weekday at {self.time}",
            "days": f"every {', '.join(name for day, name in DAYS.items() if day in self.days)} at {self.time}",
            "month": f"every month on {DATES[self.date].lower()} at {self.time}",
            "words": self.words,
            "cron": self.cron,
            "none": "on demand",
        }[self.repeat]

    @property
    def meaning(self) -> tuple[str, str]:
        return self.text, self.zone

    def read(self, now: datetime) -> schedules.Reading:
        if self.repeat == "days" and not self.days:
            raise Invalid("Choose at least one day.")
        return schedules.read(self.text, zone=self.zone, now=now)


def timing_of(schedule: Schedule | None, zone: str, now: datetime) -> Timing:
    """The pickers that give exactly this schedule or, where none do, its description."""
    if schedule is None:
        return Timing(zone=zone, repeat="none")
    timing = Timing(zone=schedule.timezone, repeat="words", words=schedules.describe(schedule))
    if len(schedule.rules) != 1:
        return timing
    rule = schedule.rules[0]
    first = rule.times[0] if rule.times else rule.windows[0].first
    picked = timing.model_copy(update={"time": f"{first:%H:%M}", "minute": str(first.minute)})
    if rule.windows:
        picked.repeat = "hour"
    elif rule.days and str(rule.days[0]) in DATES:
        picked.repeat, picked.date = "month", str(rule.days[0])
    elif rule.weekdays:
        picked.repeat, picked.days = "weekday" if rule.weekdays == WORKWEEK else "days", list(rule.weekdays)
    else:
        picked.repeat = "day"
    return picked if picked.read(now).schedule == schedule else timing
