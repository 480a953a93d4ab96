"""Whom a list names, and what it says of each."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from edgeiris.errors import EdgeIrisError
from edgeiris.formats.tables import Grid, Row, WrongEncoding, grids_in
from edgeiris.storage.database import Database
from edgeiris.storage.indexes import name_key, number_key
from edgeiris.storage.people import canonical
from edgeiris_device.access.facility import FACILITY, facility_code
from edgeiris_device.transfer.bulk_cells import check_consent, check_values, details_in, employee_number, name_in
from edgeiris_device.transfer.bulk_columns import COLUMNS, IMAGES, Columns, check_columns, find_columns
from edgeiris_device.transfer.bulk_layout import REMEMBERED, Layout, Unclear

IF_TWO = "if these are two people, tell them apart by name or by an employee_number column"
_TOTAL = re.compile(r"(?i)(grand |sub-?)?totals?:?")  # in place of a name, in a row that a spreadsheet has summed


@dataclass(slots=True)
class Item:
    """One row of a file, or one person's folder."""

    place: str  # the line's number, or the folder's name
    name: str
    images: tuple[tuple[str, str | None], ...] = ()  # each cell that names files or folders, and its eye
    number: str | None = None  # the employee's
    details: dict[str, Any] = field(default_factory=dict)
    folder: Path | None = None  # their own
    error: EdgeIrisError | None = None

    @property
    def problem(self) -> str | None:
        return str(self.error) if self.error else None

    @property
    def has_images(self) -> bool:
        return bool(self.images or self.folder)


def open_list(path: str, content: bytes, layout: Layout) -> list[Grid]:
    try:
        return grids_in(path, content, layout.encoding, layout.sheet)
    except WrongEncoding as error:
        advice = "or name its encoding, as with --encoding cp1252 or --encoding utf-16"
        raise Unclear(str(error), advice, "encoding") from None


def columns_of(database: Database, path: str, grids: Sequence[Grid], layout: Layout) -> Columns:
    """With what the gallery remembers of such a list, and the site's facility code."""
    facility = facility_code(layout.facility) if layout.facility else database.setting(FACILITY)
    if not (found := find_columns(grids, replace(layout, facility=facility), database.setting(REMEMBERED))):
        raise EdgeIrisError(f"{path}: lists nobody")
    return found


def people_in(found: Columns) -> list[list[Item]]:
    """The items of each person."""
    check_columns(found)
    grid, layout = found.header.grid, found.layout
    rows = found.table.rows()
    if layout.hidden_rows == "skip":
        rows = (row for row in rows if row.line not in grid.hidden)
    has_numbers = "employee_number" in found.meanings
    items = [item for row in rows if not _TOTAL.fullmatch((item := _item(row, layout, has_numbers)).name)]
    if not layout.hidden_rows and (hidden := [own.place for own in items if int(own.place) in grid.hidden]):
        cause = f"{grid.path}: has hidden rows, {len(hidden):,} in all, of which the first is row {hidden[0]}"
        raise Unclear(cause, "add --hidden-rows read or --hidden-rows skip", "hidden_rows")
    if not (people := by_person(items)):
        raise EdgeIrisError(f"{grid.path}: lists nobody")
    asks_consent = "consent" in found.meanings
    for own in people if asks_consent else ():
        _check_consent(own, layout)
    return people


def by_person(items: list[Item]) -> list[list[Item]]:
    """The employee number says who somebody is, and the name does where there is none."""
    names = [name_key(item.name) for item in items]
    numbered = {name for name, item in zip(names, items, strict=True) if item.number}
    unclear = numbered.intersection(name for name, item in zip(names, items, strict=True) if not item.number)
    people: dict[tuple[str, str], list[Item]] = {}
    for name, item in zip(names, items, strict=True):
        key = (number_key(item.number), "") if item.number and name not in unclear else ("", name)
        (own := people.setdefault(key, [])).append(item)
        if item.error:
            continue
        if name in unclear and not item.number:
            item.error = EdgeIrisError("another row of this name has an employee number; give this one its own")
        elif len(own) > 1 and name != name_key(own[0].name):
            item.error = EdgeIrisError(f"row {own[0].place} gives this employee number to {own[0].name!r}")
        elif len(own) > 1 and not item.number and not item.has_images:
            item.error = EdgeIrisError(f"row {own[0].place} has this name too; {IF_TWO}")
    return list(people.values())


def _item(row: Row, layout: Layout, has_numbers: bool) -> Item:
    cells = row.cells
    item = Item(str(row.line), name_in(cells))
    try:
        if "employee_number" in cells:
            item.number = employee_number(cells["employee_number"])
        item.name = canonical(item.name)
        check_values(cells, COLUMNS)
        if has_numbers and len(cells) == 1:
            raise EdgeIrisError("the row has only one cell, so it may be a note; if it is somebody, add their number")
        if row.overflows:
            raise EdgeIrisError("more cells than columns; quote a cell that holds a comma")
        item.images = _images(cells) if not cells.keys().isdisjoint(IMAGES) else ()
        item.details = details_in(cells, layout)
    except EdgeIrisError as error:
        item.error = error.with_traceback(None)
    return item


def _images(cells: Mapping[str, str]) -> tuple[tuple[str, str | None], ...]:
    from edgeiris.formats.names import SIDE_WORDS  # it brings NumPy, which a list without images does not wait for

    if "eye" in cells and cells["eye"].lower() not in SIDE_WORDS:
        raise EdgeIrisError(f"the eye is left or right, not {cells['eye']!r}")
    sides = {"image": SIDE_WORDS.get(cells.get("eye", "").lower()), "left": "left", "right": "right"}
    return tuple((cells[column], side) for column, side in sides.items() if column in cells)


def _check_consent(items: list[Item], layout: Layout) -> None:
    """Somebody who comes without images is asked when they are captured."""
    has_images = any(item.images for item in items)
    for item in items:
        try:
            if not has_images:
                item.details.pop("consent", None)
            elif "consent" in item.details:
                check_consent(item.details["consent"], layout.consent)
        except EdgeIrisError as error:
            item.error = error
    if has_images and not any(item.error or "consent" in item.details for item in items):
        items[0].error = EdgeIrisError("their consent is empty; write yes once they have agreed")
