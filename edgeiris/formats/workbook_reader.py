"""A program that turns an .xlsx workbook on its input into JSON on its output. `tables.py` runs it.

It is a process of its own, with limits, because a file of a few kilobytes can ask for any amount of memory: one cell
in the far corner of a sheet does.
"""

import io
import json
import re
import resource
import sys
from collections.abc import Iterator
from datetime import datetime
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

_MEMORY, _SECONDS = 768 << 20, 60
_LARGEST_UNPACKED, _MOST_TEXT = 128 << 20, 64 << 20
_EXACT = 1e15  # a spreadsheet keeps 15 digits
_UNCALCULATED = "#UNCALCULATED!"
_MAY_HIDE_SOMETHING = (rb'"e"', rb"'e'", rb"""hidden\s*=\s*["'][1t]""", rb"<f[ >/]", rb":f[ >/]")


def sheets(content: bytes, wanted: str) -> list[dict[str, Any]]:
    """The one of this name or, if none is named, all that are not hidden."""
    archive = ZipFile(io.BytesIO(content))
    if sum(member.file_size for member in archive.infolist()) > _LARGEST_UNPACKED:
        raise MemoryError
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    parts = _parts(archive)
    found, length = [], 0
    for about in workbook.sheets_metadata:
        chosen = about.name.casefold() == wanted.casefold() if wanted else about.visible == SheetVisibleEnum.Visible
        if not chosen or about.typ != SheetTypeEnum.WorkSheet:
            continue
        sheet = workbook.get_sheet_by_name(about.name)
        rows = [list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False)]
        hidden = []
        for row, column, mark in _unread(archive.read(parts[about.name])):
            if column is None:
                hidden.append(row + 1)
            else:
                rows += [[] for _ in range(row + 1 - len(rows))]
                rows[row] += [""] * (column + 1 - len(rows[row]))
                rows[row][column] = mark
        for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():  # such as one group for several people
            for cells in rows[top + 1 : bottom + 1]:
                if any(cells) and left < min(len(cells), len(rows[top])):
                    cells[left] = rows[top][left]
        if (length := length + sum(len(cell) + 4 for cells in rows for cell in cells)) > _MOST_TEXT:
            raise MemoryError
        found.append({"name": about.name, "rows": rows, "hidden": hidden})
    return found


def _text(value: object) -> str:
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, float) and value.is_integer():
        return str(int(value)) if abs(value) < _EXACT else f"{value:.14E}"
    return value.isoformat(timespec="seconds") if isinstance(value, datetime) else str(value)


def _parts(archive: ZipFile) -> dict[str, str]:
    """The member that holds each sheet."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.attrib["Id"]: link.attrib["Target"] for link in links}
    return {
        sheet.attrib["name"]: "xl/" + targets[value].removeprefix("/").removeprefix("xl/")
        for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        for key, value in sheet.attrib.items()
        if key.endswith("}id")
    }


def _unread(xml: bytes) -> Iterator[tuple[int, int | None, str]]:
    """What the library does not tell: each hidden row, and each cell that it would call empty though it is not."""
    if not any(re.search(sign, xml) for sign in _MAY_HIDE_SOMETHING):
        return
    row = -1
    for _, element in ElementTree.iterparse(io.BytesIO(xml)):
        if not element.tag.endswith("}row"):
            continue
        row = int(element.get("r", row + 2)) - 1
        if element.get("hidden") in ("1", "true"):
            yield row, None, ""
        space = element.tag.removesuffix("row")
        for place, cell in enumerate(element):
            value = cell.findtext(f"{space}v")
            lacks_value = not value and cell.get("t") not in ("str", "inlineStr")
            if cell.get("t") == "e" or (lacks_value and cell.find(f"{space}f") is not None):
                yield row, _column(cell.attrib["r"]) if "r" in cell.attrib else place, value or _UNCALCULATED
        element.clear()


def _column(reference: str) -> int:
    """From 0, of a cell such as AB12."""
    letters = reference.rstrip("0123456789")
    return int(sum((ord(letter) - 64) * 26**at for at, letter in enumerate(reversed(letters)))) - 1


if __name__ == "__main__":
    for kind, most in ((resource.RLIMIT_AS, _MEMORY), (resource.RLIMIT_CPU, _SECONDS), (resource.RLIMIT_CORE, 0)):
        hard = resource.getrlimit(kind)[1]
        resource.setrlimit(kind, (most if hard == resource.RLIM_INFINITY else min(most, hard), hard))
    sys.stdout.write(json.dumps(sheets(sys.stdin.buffer.read(), json.loads(sys.argv[1]))))
