"""Weekly opening hours, written as `mon-fri 08:00-18:00`."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, datetime, timedelta

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_HOLIDAY = 7
_DAY = 24 * 60
_FORM = 'write hours as "mon-fri 08:00-18:00", "sat,sun,holiday 22:00-06:00" or "always"'


@dataclass(frozen=True)
class Hours:
    days: frozenset[int]  # on which the period starts
    start: int  # minutes after midnight, on the wall clock
    end: int  # beyond 24 h for a period that runs overnight

    @classmethod
    def parse(cls, text: str) -> "Hours":
        plain = re.sub(r"\s*([-,])\s*", r"\1", text.strip().lower().replace("–", "-"))
        if plain == "always":
            return ALWAYS
        if not (parts := re.fullmatch(r"([a-z,-]+)\s+(\d\d?):([0-5]\d)-(\d\d?):([0-5]\d)", plain)):
            raise ValueError(f"cannot read {text!r}; {_FORM}")
        start, end = (int(parts[at]) * 60 + int(parts[at + 1]) for at in (2, 4))
        if start >= _DAY or end > _DAY or start == end:
            raise ValueError(f"{text!r} is not a period; a whole day is 00:00-24:00")
        days = frozenset(day for run in parts[1].split(",") for day in _days(run))
        return cls(days, start, end if end > start else end + _DAY)

    def include(self, local: datetime, holidays: Collection[date]) -> bool:
        """A night belongs to the day on which it starts, and a holiday counts as no day of the week."""
        for back in (0, 1):
            day, minute = local.date() - timedelta(back), local.hour * 60 + local.minute + back * _DAY
            if (_HOLIDAY if day in holidays else day.weekday()) in self.days and self.start <= minute < self.end:
                return True
        return False


ALWAYS = Hours(frozenset(range(8)), 0, _DAY)


def _days(run: str) -> list[int]:
    if run in ("holiday", "holidays"):
        return [_HOLIDAY]
    ends = [
        next((n for n, day in enumerate(_DAYS) if len(end) > 2 and day.startswith(end)), -1) for end in run.split("-")
    ]
    if -1 in ends or len(ends) > 2:
        raise ValueError(f"{run!r} is not a day or a run of days; {_FORM}")
    return [(ends[0] + offset) % 7 for offset in range((ends[-1] - ends[0]) % 7 + 1)]
