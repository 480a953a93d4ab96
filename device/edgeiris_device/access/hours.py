"""Weekly opening hours, written as `mon-fri 08:00-18:00`."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, datetime, timedelta

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_HOLIDAY = 7
_DAY = 24 * 60
_NOON = 12 * 60
_PERIOD = re.compile(r"([a-z,-]+) (\d\d?):([0-5]\d)-(\d\d?):([0-5]\d)")
_FORM = 'write hours as "mon-fri 08:00-18:00", "sat,sun,holiday 22:00-06:00" or "always"'


@dataclass(frozen=True)
class Hours:
    days: frozenset[int]  # on which the period starts
    start: int  # minutes after midnight, on the wall clock
    end: int  # beyond 24 h for a period that runs overnight

    @classmethod
    def parse(cls, text: str) -> "Hours":
        if _plain(text) == "always":
            return ALWAYS
        if not (parts := _PERIOD.fullmatch(_plain(text))):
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


def check_typed(text: str) -> None:
    """Raises `ValueError` for hours that may have been meant on the 12-hour clock. Stored ones are not asked this."""
    hours = Hours.parse(text)
    start, end = hours.start, hours.end % _DAY
    if not (parts := _PERIOD.fullmatch(_plain(text))) or not all(60 <= time < _NOON + 60 for time in (start, end)):
        return
    if end < start:
        by_day = _clock(start, end + _NOON)
        literal = f"{_clock(start, _DAY)}, and {_clock(0, end)} on the days after"
    elif parts[2] in ("1", "2", "3", "4", "5"):  # with no leading zero, these are mostly the afternoon's
        by_day, literal = _clock(start + _NOON, min(end + _NOON, _DAY)), _clock(start, end)
    else:
        return
    raise ValueError(f"{text!r} can be read in two ways; write {by_day} for the day, or for the night {literal}")


def _clock(*minutes: int) -> str:
    return "-".join(f"{own // 60:02}:{own % 60:02}" for own in minutes)


def _plain(text: str) -> str:
    return re.sub(r" ?([-,]) ?", r"\1", " ".join(text.lower().replace("–", "-").split()))


def _days(run: str) -> list[int]:
    if run in ("holiday", "holidays"):
        return [_HOLIDAY]
    ends = [
        next((n for n, day in enumerate(_DAYS) if len(end) > 2 and day.startswith(end)), -1) for end in run.split("-")
    ]
    if -1 in ends or len(ends) > 2:
        raise ValueError(f"{run!r} is not a day or a run of days; {_FORM}")
    return [(ends[0] + offset) % 7 for offset in range((ends[-1] - ends[0]) % 7 + 1)]
