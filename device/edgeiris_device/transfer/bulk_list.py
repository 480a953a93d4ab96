"""Whom a folder or a CSV file asks to have enrolled."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from edgeiris.errors import EdgeIrisError
from edgeiris.formats.images import images_in
from edgeiris.formats.names import SIDE_WORDS, is_hidden, natural_order
from edgeiris.formats.tables import Row
from edgeiris.gallery.shots import Picture, pictures_in
from edgeiris.storage.people import canonical
from edgeiris_device.transfer.bulk_cells import EMPLOYEE_NUMBER, details_in, employee_number
from edgeiris_device.transfer.bulk_columns import read_columns


@dataclass(frozen=True)
class Layout:
    """What the operator says about a file, where the file cannot."""

    encoding: str = "utf-8-sig"
    columns: Mapping[str, str | None] = field(default_factory=dict)  # by heading; None sets it aside
    consent: Collection[str] = ()  # wordings that mean yes
    date_order: str | None = None  # dmy or mdy


@dataclass(slots=True)
class Item:
    """One row of a file, or one person's folder."""

    place: str  # the line's number, or the folder's name
    name: str
    folder: Path
    images: tuple[tuple[str, str | None], ...] = ()  # each cell that names files or folders, and its eye
    number: str | None = None  # the employee's
    details: dict[str, Any] = field(default_factory=dict)
    problem: str | None = None

    def pictures(self) -> Iterator[Picture]:
        """Looks at the disk, so it waits until the row's turn."""
        if not self.images:
            yield from _pictures(self.folder, None)
        for cell, eye in self.images:
            for name in filter(None, map(str.strip, re.split(r"[;|\n]", cell.replace("\\", "/")))):
                yield from _pictures(self.folder / name, eye)


def read_people(source: Path, layout: Layout) -> list[list[Item]]:
    """The items of each person."""
    people = _by_person(_from_folder(source)) if source.is_dir() else _from_table(source, layout)
    if not people:
        raise EdgeIrisError(f"{source}: {'holds no folders, one to a person' if source.is_dir() else 'lists nobody'}")
    return people


def _from_folder(folder: Path) -> list[Item]:
    items = [Item(path.name, "", folder, problem="it lies in no person's folder") for path in images_in(folder)]
    own = (path for path in folder.iterdir() if not is_hidden(path.name) and path.is_dir())
    for path in sorted(own, key=natural_order):
        items.append(item := Item(path.name, path.name, path))
        try:
            item.name = canonical(path.name)
        except EdgeIrisError as error:
            item.problem = str(error)
    return items


def _from_table(path: Path, layout: Layout) -> list[list[Item]]:
    table = read_columns(path, layout.encoding, layout.columns)
    folder = path.parent
    people = _by_person([_item(row, folder, layout) for row in table.rows()])
    for items in people if "consent" in table.headings else ():
        if not any(item.problem or "consent" in item.details for item in items):
            items[0].problem = "their consent is empty; write yes once they have agreed"
    return people


def _item(row: Row, folder: Path, layout: Layout) -> Item:
    cells = row.cells
    item = Item(str(row.line), cells.get("name", "").replace("\N{NO-BREAK SPACE}", " "), folder)
    try:
        item.name = canonical(item.name)
        if EMPLOYEE_NUMBER in cells:
            item.number = employee_number(cells[EMPLOYEE_NUMBER])
        if row.overflows:
            raise EdgeIrisError("more cells than columns; quote a cell that holds a comma")
        item.details = details_in(cells, layout.consent, layout.date_order)
        if "eye" in cells and cells["eye"].lower() not in SIDE_WORDS:
            raise EdgeIrisError(f"the eye is left or right, not {cells['eye']!r}")
        sides = {"image": SIDE_WORDS.get(cells.get("eye", "").lower()), "left": "left", "right": "right"}
        item.images = tuple((cells[column], side) for column, side in sides.items() if column in cells)
        if not item.images:
            raise EdgeIrisError("no image is named")
    except EdgeIrisError as error:
        item.problem = str(error)
    return item


def _by_person(items: list[Item]) -> list[list[Item]]:
    """The employee number says who somebody is, and the name does where there is none."""
    numbered = {item.name for item in items if item.number}
    unclear = numbered.intersection(item.name for item in items if not item.number)
    people: dict[tuple[str, str], list[Item]] = {}
    for item in items:
        key = (item.number, "") if item.number and item.name not in unclear else ("", item.name)
        people.setdefault(key, []).append(item)
        if item.problem:
            continue
        if item.name in unclear and not item.number:
            item.problem = "another row of this name has an employee number; give this one its own"
        elif item.name != (first := people[key][0]).name:
            item.problem = f"row {first.place} gives this employee number to {first.name!r}"
    return list(people.values())


def _pictures(path: Path, eye: str | None) -> Iterator[Picture]:
    """A file's, or those of all in a folder."""
    try:
        files = images_in(path, "**/*") if path.is_dir() else [path]
    except OSError as error:
        raise EdgeIrisError(f"{path}: {error.strerror}") from None
    if not files:
        raise EdgeIrisError(f"{path}: holds no images")
    for file in files:
        yield from pictures_in(file, eye)
