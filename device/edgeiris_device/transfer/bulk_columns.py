"""The columns of a list of people. None is ever passed over unasked, since it may hold a limit."""

import difflib
import shlex
from collections.abc import Mapping
from pathlib import Path

from edgeiris.errors import EdgeIrisError
from edgeiris.formats.tables import NoHeader, Table, WrongEncoding, read_table, spelling

_SPELLINGS = {
    "name": ("person", "full_name"),
    "employee_number": ("employee_id", "employee_no", "staff_number", "staff_id", "staff_no", "personnel_number"),
    "image": ("images", "path", "file", "filename", "file_name"),
    "eye": ("side",),
    "left": ("left_eye", "left_image", "left_images"),
    "right": ("right_eye", "right_image", "right_images"),
    "groups": ("group",),
    "card": ("card_number",),
    "valid_from": ("first_day",),
    "valid_until": ("valid_to", "expires", "expiry", "last_day"),
    "suspended": (),
    "consent": (),
}
_COLUMNS = {other: name for name, others in _SPELLINGS.items() for other in (name, *others)}
_MOST_NAMED = 20  # unknown columns in one message


def read_columns(path: Path, encoding: str, meanings: Mapping[str, str | None]) -> Table:
    """`meanings` gives, by heading, the column that it stands for, or None to set it aside."""
    aside = {spelling(heading) for heading, meaning in meanings.items() if meaning is None}
    columns = _COLUMNS | {spelling(heading): _column(meaning) for heading, meaning in meanings.items() if meaning}
    columns |= {heading: f"{heading} (set aside)" for heading in aside & columns.keys()}
    try:
        table = read_table(path, columns, ["name"], encoding)
    except WrongEncoding as error:
        raise EdgeIrisError(f"{error}, or name its encoding, as with --encoding cp1252 or --encoding utf-16") from None
    except NoHeader as error:
        raise EdgeIrisError(f"{error}; if that has another heading, add --column HEADING=name") from None
    unknown = [own for name, own in table.headings.items() if name not in {*columns.values(), *aside}]
    if unknown:
        raise EdgeIrisError(f"{path}: {_ways_on(unknown)}")
    if not {"image", "left", "right"} & table.headings.keys():
        raise EdgeIrisError(f"{path}: no column names the images; add image, or left and right")
    return table


def _column(meaning: str) -> str:
    if spelling(meaning) not in _COLUMNS:
        raise EdgeIrisError(f"--column: there is no column {meaning!r}; choose from {', '.join(_SPELLINGS)}")
    return _COLUMNS[spelling(meaning)]


def _ways_on(unknown: list[str]) -> str:
    first = unknown[0]
    near = [_COLUMNS[close] for close in difflib.get_close_matches(spelling(first), _COLUMNS, 1, 0.7)]
    guess = f" (did you mean {near[0]}?)" if near else ""
    listed = ", ".join([f"{first!r}{guess}", *map(repr, unknown[1:_MOST_NAMED])])
    mapping = shlex.quote(f"{first}={near[0] if near else 'COLUMN'}")
    return (
        f"nobody was enrolled, as a column that is not known may hold a limit: {listed}. "
        f"Say what each is, as with --column {mapping}, or set it aside, as with --ignore {shlex.quote(first)}. "
        f"The columns are {', '.join(_SPELLINGS)}"
    )
