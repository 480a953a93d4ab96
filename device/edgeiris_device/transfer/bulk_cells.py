"""What the cells of a row say about a person. Whatever can be read in two ways is refused."""

import re
import shlex
import sys
import unicodedata
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import Any

from edgeiris.errors import EdgeIrisError

EMPLOYEE_NUMBER = "employee_number"  # the column, and the key in a person's details
_YES_OR_NO = dict.fromkeys(("yes", "y", "true", "1"), True) | dict.fromkeys(("no", "n", "false", "0"), False)
_DAY_AND_TIME = re.compile(r"(.+?)(?:[ T](\d\d?:\d\d.*))?", re.DOTALL)
_MIDNIGHT = re.compile(r"0?0:00(:00(\.0+)?)?|12:00(:00)? ?am", re.IGNORECASE)
_ORDERS = {"dmy": "%d %m %Y", "mdy": "%m %d %Y"}
_PLAIN_FORMS = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")


def details_in(cells: Mapping[str, str], wordings: Collection[str], date_order: str | None) -> dict[str, Any]:
    """As `enrol` takes them, but with only the wording of `consent`. `wordings` are those that mean yes."""
    details: dict[str, Any] = {key: cells[key] for key in ("card", "consent") if key in cells}
    if "consent" in cells:
        _check_consent(cells["consent"], wordings)
    for key in ("valid_from", "valid_until"):
        if key in cells:
            details[key] = _iso(cells[key], date_order)
    if "groups" in cells:
        groups = map(str.strip, re.split(r"[,;|\n]", cells["groups"]))
        details["groups"] = [sys.intern(group) for group in groups if group]
    if "suspended" in cells:
        if (suspended := _YES_OR_NO.get(_words(cells["suspended"]))) is None:
            raise EdgeIrisError(f"suspended is yes or no, not {cells['suspended']!r}")
        details["suspended"] = suspended
    return details


def employee_number(cell: str) -> str:
    """Without what a spreadsheet adds to a number, so that the next list has the same one."""
    text = unicodedata.normalize("NFKC", cell).upper()
    if not re.search(r"\d", text):
        raise EdgeIrisError(f"{cell!r} is no employee number; leave the cell empty if they have none")
    if re.fullmatch(r"\d[.,]\d+E\+?\d+", text):
        raise EdgeIrisError(f"the employee number {cell!r} may have lost digits; format that column as text")
    whole = re.fullmatch(r"([1-9]\d{0,2}(?:[ ,.']\d{3})+|\d+)(?:[.,]00?)?", text)
    return re.sub(r"\D", "", whole[1]) if whole else text


def _words(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".!")


def _check_consent(wording: str, confirmed: Collection[str]) -> None:
    answer = _YES_OR_NO.get(_words(wording))
    if answer is False:
        raise EdgeIrisError("the row says that they have not consented")
    if answer is None and _words(wording) not in map(_words, confirmed):
        fix = f"only if it means that they agreed, add --consent {shlex.quote(wording)}"
        raise EdgeIrisError(f"their consent is {wording!r}, which is not a clear yes; {fix}")


@lru_cache(maxsize=4096)
def _iso(text: str, order: str | None) -> str:
    """A date or a time in ISO 8601; or else the text as it is. A spreadsheet writes a date as its first midnight."""
    if not (parts := _DAY_AND_TIME.fullmatch(text)):
        return text
    days = set()
    for form in (*_PLAIN_FORMS, *([_ORDERS[order]] if order else _ORDERS.values())):
        with suppress(ValueError):
            days.add(datetime.strptime(re.sub(r"[\s,./-]+", " ", parts[1]), form).date().isoformat())
    if len(days) > 1:
        raise EdgeIrisError(f"{text!r} may be {' or '.join(sorted(days))}; add --date-order dmy or --date-order mdy")
    if not days:
        return text
    time = parts[2]
    return days.pop() if not time or _MIDNIGHT.fullmatch(time) else f"{days.pop()}T{re.sub(r'^(?=.:)', '0', time)}"
