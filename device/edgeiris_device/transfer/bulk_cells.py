"""What the cells of a row say about a person. Whatever can be read in two ways is refused."""

import re
import shlex
import sys
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import date
from functools import lru_cache
from typing import Any

from edgeiris.errors import EdgeIrisError
from edgeiris.storage.people import canonical_number
from edgeiris_device.transfer.bulk_layout import Layout, Unclear

_YES_OR_NO = dict.fromkeys(("yes", "y", "true", "1"), True) | dict.fromkeys(("no", "n", "false", "0"), False)
_STATUSES = dict.fromkeys(("active", "current", "employed", "enabled"), "active") | dict.fromkeys(
    (
        *("suspended", "inactive", "disabled", "blocked", "terminated", "dismissed"),
        *("left", "leaver", "former", "resigned", "retired"),
    ),
    "suspended",
)
_NO_VALUE = re.compile(r"#(N/A|NAME\?|[A-Z]+(/0)?!)")  # as a spreadsheet shows a formula that failed
_DAY_AND_TIME = re.compile(r"(.+?)(?:[ T](\d\d?:\d\d.*))?", re.DOTALL)
_MIDNIGHT = re.compile(r"0?0:00(:00(\.0+)?)?|12:00(:00)? ?am", re.IGNORECASE)
_MONTHS = "january february march april may june july august september october november december"
_MONTH = {own: str(at) for at, name in enumerate(_MONTHS.split(), 1) for own in (name, name[:3])} | {"sept": "9"}


def name_in(cells: Mapping[str, str]) -> str:
    """Beside a surname or a first name alone, the column `name` may be the other half."""
    whole, first, last = cells.get("name", ""), cells.get("first_name", ""), cells.get("surname", "")
    if not (whole and first.casefold() in whole.casefold() and last.casefold() in whole.casefold()):
        whole = f"{first or whole} {last or whole}" if whole else f"{first} {last}"
    return re.sub("[ \N{NO-BREAK SPACE}]+", " ", whole).strip()


def details_in(cells: Mapping[str, str], layout: Layout) -> dict[str, Any]:
    """As `enrol` takes them, but with only the wording of `consent`."""
    details: dict[str, Any] = {"consent": cells["consent"]} if "consent" in cells else {}
    if "card" in cells:
        details["card"] = _card(cells["card"], layout.facility)
    for key in ("valid_from", "valid_until"):
        if key in cells:
            details[key] = _iso(cells[key], layout.date_order)
    if "groups" in cells:
        groups = map(str.strip, re.split(r"[,;|\n]", cells["groups"]))
        if named := [sys.intern(group) for group in groups if group]:
            details["groups"] = named
    if said := [_suspends(key, cells[key], layout) for key in ("status", "active", "suspended") if key in cells]:
        details["suspended"] = any(said)
    return details


def check_values(cells: Mapping[str, str], columns: Collection[str]) -> None:
    for column, cell in cells.items():
        if cell[0] == "#" and column in columns and _NO_VALUE.fullmatch(cell):
            raise EdgeIrisError(f"the {column} is {cell}, as its formula gave no value; correct it, and save again")


def employee_number(cell: str) -> str:
    """Without what a spreadsheet adds to a number, so that the next list has the same one."""
    text = canonical_number(cell.replace("\N{NO-BREAK SPACE}", " "))
    if not re.search(r"\d", text):
        raise EdgeIrisError(f"{cell!r} is no employee number; leave the cell empty if they have none")
    return _digits(text, "employee number") or text


def check_consent(wording: str, confirmed: Collection[str]) -> None:
    answer = _YES_OR_NO.get(_words(wording))
    if answer is False:
        raise EdgeIrisError("the row says that they have not consented")
    if answer is None and _words(wording) not in map(_words, confirmed):
        fix = f"only if it means that they agreed, add --consent {shlex.quote(wording)}"
        raise EdgeIrisError(f"their consent is {wording!r}, which is not a clear yes; {fix}")


def _digits(text: str, what: str) -> str | None:
    """Of a whole number, however a spreadsheet has formatted it."""
    if text.isdecimal():
        return text
    if re.fullmatch(r"\d([.,]\d+)?E\+\d+|\d[.,]\d+E\d+", text, re.IGNORECASE):
        raise EdgeIrisError(f"the {what} {text!r} may have lost digits; format that column as text")
    whole = re.fullmatch(r"([1-9]\d{0,2}(?:[\s,.']\d{3})+|\d+)(?:[.,]00?)?", text)
    return re.sub(r"\D", "", whole[1]) if whole else None


def _card(cell: str, facility: str | None) -> str:
    if not (number := _digits(cell, "badge number")):
        return cell
    if not facility:
        cause = f"the badge number {number} needs the site's facility code"
        raise Unclear(cause, "give it once, as with --facility 123", "facility")
    return f"{facility}:{number.lstrip('0') or 0}"


def _suspends(column: str, cell: str, layout: Layout) -> bool:
    words = _words(cell)
    if column != "status" and words in _YES_OR_NO:
        return _YES_OR_NO[words] == (column == "suspended")
    if column == "suspended":
        raise EdgeIrisError(f"suspended is yes or no, not {cell!r}")
    said = {_words(wording): meaning for wording, meaning in layout.statuses.items()}
    if not (meaning := said.get(words) or _STATUSES.get(words)):
        advice = f"add --status {shlex.quote(f'{cell}=active')} or --status {shlex.quote(f'{cell}=suspended')}"
        raise Unclear(f"the status {cell!r} does not say whether they may come in", advice, "statuses", [cell])
    return meaning == "suspended"


def _words(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".!")


@lru_cache(maxsize=16384)
def _iso(text: str, order: str | None) -> str:
    """A date or a time in ISO 8601; or else the text as it is. A spreadsheet writes a date as its first midnight."""
    parts = _DAY_AND_TIME.fullmatch(text)
    if not parts or not (days := _days(parts[1], order)):
        return text
    if len(days) > 1:
        advice = "add --date-order dmy or --date-order mdy"
        raise Unclear(f"{text!r} may be {' or '.join(sorted(days))}", advice, "date_order")
    time = parts[2]
    return days.pop() if not time or _MIDNIGHT.fullmatch(time) else f"{days.pop()}T{re.sub(r'^(?=.:)', '0', time)}"


def _days(text: str, order: str | None) -> set[str]:
    """Each day that the text can mean. `strptime` would take a second for a long list."""
    if len(words := re.split(r"[\s,./-]+", text.casefold().rstrip("."))) != 3:
        return set()
    numbers = [_MONTH.get(word, word) for word in words]
    by_name = "ymd" if len(words[0]) == 4 and words[0].isdecimal() else "mdy" if words[0] in _MONTH else None
    by_name = by_name or ("dmy" if words[1] in _MONTH else order)
    days = set()
    for form in [by_name] if by_name else ("dmy", "mdy"):
        year, month, day = (numbers[form.index(letter)] for letter in "ymd")
        with suppress(ValueError):
            if len(year) == 4 and len(month) <= 2 and len(day) <= 2:
                days.add(date(int(year), int(month), int(day)).isoformat())
    return days
