"""The columns of a list of people. One that is not known is never passed over unasked, since it may hold a limit."""

import difflib
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from edgeiris.errors import EdgeIrisError
from edgeiris.formats.tables import Grid, Header, Table, headers_in, table_under
from edgeiris_device.transfer.bulk_layout import Layout, Remembered, Unclear, heading_key, recalled, signature

NAMES = ("name", "first_name", "surname")
IMAGES = ("image", "left", "right")
ASIDE = "aside"
_IDS = ("number", "no", "num", "nr", "id", "code")
_SPELLINGS = {
    "name": "person full_name employee_name staff_name person_name",
    "first_name": "first first_names given_name given_names forename forenames legal_first_name",
    "surname": "last last_name family_name legal_last_name",
    "employee_number": " ".join(f"{who}_{own}" for who in ("employee", "emp", "staff", "personnel") for own in _IDS),
    "groups": "group access_group access_groups access_level access_levels",
    "card": "badge fob " + " ".join(f"{what}_{own}" for what in ("card", "badge", "fob") for own in _IDS),
    "valid_from": "first_day start start_date starts date_from from_date access_from access_start",
    "valid_until": """valid_to valid_till expires expiry expiry_date expiration expiration_date last_day end end_date
        ends date_to to_date access_until access_end contract_end contract_end_date leaving_date leave_date
        termination_date date_left""",
    "status": "employment_status employee_status staff_status",
    "active": "is_active enabled",
    "suspended": "",
    "consent": "",
    "image": "images path file filename",
    "eye": "side",
    "left": "left_eye left_image left_images",
    "right": "right_eye right_image right_images",
}
# The first of these stands in where no heading above gives the column, and the others are set aside.
_SECOND_BEST = {
    "name": "display_name",
    "employee_number": "payroll_number payroll_no payroll_id worker_id",
    "groups": "department dept team",
    "valid_from": "hire_date date_hired date_of_hire date_joined joining_date",
}
_HARMLESS = """email email_address work_email phone phone_number telephone mobile mobile_number work_phone extension
    title job_title position job role manager line_manager supervisor middle_name middle_initial initials preferred_name
    gender date_of_birth birth_date dob address postcode office location cost_centre cost_center notes comments
    remarks"""
COLUMNS = tuple(_SPELLINGS)
_KNOWN = {heading_key(own): name for name, others in _SPELLINGS.items() for own in (name, *others.split())}
_STAND_INS = {heading_key(own): name for name, others in _SECOND_BEST.items() for own in others.split()}
_ASIDE = {*map(heading_key, _HARMLESS.split()), *_STAND_INS}
_MOST_NAMED = 20  # unknown columns in one message


@dataclass(frozen=True)
class Column:
    heading: str  # as it is written. One that has none, or shares it, is `column 4`
    meaning: str | None  # one of COLUMNS, or ASIDE; None if it is not known
    example: str


@dataclass(frozen=True)
class Columns:
    header: Header
    layout: Layout  # with what was remembered
    remembered: bool
    columns: list[Column]
    table: Table

    @property
    def meanings(self) -> list[str | None]:
        return [column.meaning for column in self.columns]


def find_columns(grids: Sequence[Grid], layout: Layout, remembered: Remembered) -> Columns | None:
    """None if the file is empty. The header is the row that is best understood or, failing that, the widest."""
    layout = recalled(layout, {})

    def fit(header: Header) -> tuple[bool, bool, int, int]:
        known = set(_meanings(header.cells, layout.columns)) - {None}
        width = sum(map(bool, header.cells))
        understood = len(known) * (len(known) > 1 or width == 1 or not known.isdisjoint(NAMES))
        return signature(header.cells) in remembered, _names_people(known), understood, width

    if not (headers := sorted(headers_in(grids), key=fit, reverse=True)):
        return None
    header = headers[0]
    lists = [own for own in headers if any(fit(own)[:2])] or headers
    if len(sheets := list(dict.fromkeys(own.grid.sheet for own in lists))) > 1:
        cause = f"{header.grid.path}: the list may be on any of the sheets {', '.join(map(repr, sheets))}"
        raise Unclear(cause, f"name one, as with --sheet {shlex.quote(sheets[0])}", "sheet", sheets)
    earlier = remembered.get(signature(header.cells), {})
    layout = recalled(layout, earlier)
    meanings = _meanings(header.cells, layout.columns)
    names = [own if own in COLUMNS and meanings.count(own) == 1 else str(at) for at, own in enumerate(meanings)]
    table = table_under(header, names)
    first = next((row.cells for row in table.rows()), {})
    columns = [
        Column(label, meaning, first.get(name, ""))
        for label, meaning, name in zip(_labels(header.cells), meanings, names, strict=True)
        if name in table.used
    ]
    return Columns(header, layout, bool(earlier), columns, table)


def check_columns(found: Columns) -> None:
    """Raises unless each column is understood, and they name people."""
    path, meanings = found.header.grid.path, found.meanings
    if not _names_people(set(meanings)):
        advice = "if that has another heading, add --column HEADING=name, or =first_name and =surname"
        cause = f"{path}: no column is known to hold the name, or the first name and the surname"
        raise Unclear(cause, advice, "columns")
    if twice := [name for name in COLUMNS if meanings.count(name) > 1]:
        first, second, *_ = (own.heading for own in found.columns if own.meaning == twice[0])
        cause = f"{path}, line {found.header.line}: two columns give the {twice[0]}, {first!r} and {second!r}"
        raise Unclear(cause, f"set one aside, as with --ignore {shlex.quote(second)}", "columns")
    if unknown := [own.heading for own in found.columns if own.meaning is None]:
        raise _unknown(path, unknown)


def column_named(meaning: str) -> str:
    if heading_key(meaning) not in _KNOWN:
        raise EdgeIrisError(f"there is no column {meaning!r}; choose from {', '.join(COLUMNS)}")
    return _KNOWN[heading_key(meaning)]


def _names_people(meanings: set[str | None]) -> bool:
    return "name" in meanings or meanings.issuperset(NAMES[1:])


def _labels(headings: Sequence[str]) -> list[str]:
    keys = list(map(heading_key, headings))
    repeated = {key for key, count in Counter(keys).items() if count > 1 or not key}
    return [f"column {at + 1}" if keys[at] in repeated else heading for at, heading in enumerate(headings)]


def _meanings(headings: Sequence[str], said: Mapping[str, str | None]) -> list[str | None]:
    keys = list(map(heading_key, headings))
    meanings: list[str | None] = []
    unsaid = {}
    for at, key in enumerate(keys):
        if given := [said[own] for own in (f"column{at + 1}", key) if own in said]:
            meanings.append(column_named(given[0]) if given[0] else ASIDE)
        else:
            meanings.append(_KNOWN.get(key, ASIDE if key in _ASIDE else None))
            unsaid[key] = at
    for key, name in _STAND_INS.items():
        if key in unsaid and name not in meanings and not (name == "name" and _names_people(set(meanings))):
            meanings[unsaid[key]] = name
    return meanings


def _unknown(path: str, unknown: list[str]) -> Unclear:
    first = unknown[0]
    near = [_KNOWN[close] for close in difflib.get_close_matches(heading_key(first), _KNOWN, 1, 0.7)]
    guess = f" (did you mean {near[0]}?)" if near else ""
    listed = ", ".join([f"{first!r}{guess}", *map(repr, unknown[1:_MOST_NAMED])])
    mapping = shlex.quote(f"{first}={near[0] if near else 'COLUMN'}")
    return Unclear(
        f"{path}: nothing was changed, as a column that is not known may hold a limit: {listed}",
        f"say what each is, as with --column {mapping}, or set it aside, as with --ignore {shlex.quote(first)}. "
        f"The columns are {', '.join(COLUMNS)}",
        "columns",
    )
