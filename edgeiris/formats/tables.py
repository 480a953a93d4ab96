"""CSV files and workbooks as spreadsheets save them, and cells that a spreadsheet will not run."""

import csv
import io
import json
import re
import subprocess
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from edgeiris.errors import EdgeIrisError

MOST_ROWS = 500_000
_MOST_LINES = 2_000_000  # a spreadsheet may pad a list with a million empty rows
_LARGEST = 64 << 20  # bytes
_LONGEST_ROW = 64 << 10  # characters
_PREAMBLE = 50  # rows that may stand above the header
_WORKBOOKS = (".xlsx", ".xlsm")
_OTHER_WORKBOOKS = (".xlsb", ".xls", ".ods", ".numbers")
_Records = Iterator[tuple[int, list[str]]]  # the line on which each row starts, and its cells


class WrongEncoding(EdgeIrisError):
    pass


@dataclass(frozen=True)
class Grid:
    """One way to see a file as rows: a workbook's sheet, or text with one of the delimiters."""

    path: str
    records: Callable[[int, bool], _Records]  # from this line on, and whether a stray quote is an error
    sheet: str = ""
    hidden: frozenset[int] = frozenset()  # lines


@dataclass(frozen=True)
class Header:
    """A row that may be the header."""

    grid: Grid
    line: int
    cells: list[str]


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: dict[str, str]  # by column, without the empty ones
    overflows: bool  # it has more cells than there are columns


@dataclass(frozen=True)
class Table:
    """A file that is known to be whole, and within the limits."""

    used: frozenset[str]  # the columns that have a heading, or any cell
    _columns: Sequence[str]
    _body: Callable[[], _Records]

    def rows(self) -> Iterator[Row]:
        for line, cells in self._body():
            given = {name: cell for name, cell in zip(self._columns, cells, strict=False) if cell}
            yield Row(line, given, any(cells[len(self._columns) :]))


def spelling(heading: str) -> str:
    """A heading without its case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "_", heading.lower()).strip("_")


def read_table(path: Path, columns: Mapping[str, str], needed: Collection[str]) -> Table:
    """`columns` maps each `spelling` of a column to its name; others are named by their own."""

    def named(header: Header) -> list[str]:
        return [columns.get(name, name) for name in map(spelling, header.cells)]

    found = [own for own in headers_in(grids_in(str(path), content_of(path))) if set(named(own)).issuperset(needed)]
    if not found:
        raise EdgeIrisError(f"{path}: no header row; the first row names the columns, among them {','.join(needed)}")
    header = max(found, key=lambda own: len(set(named(own)).intersection(columns.values())))
    if twice := [name for name in columns.values() if named(header).count(name) > 1]:
        raise EdgeIrisError(f"{path}, line {header.line}: two columns give the {twice[0]}; keep one")
    return table_under(header, named(header))


def content_of(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(_LARGEST + 1)
    except OSError as error:
        raise EdgeIrisError(f"{path}: {error.strerror}") from None
    if len(content) > _LARGEST:
        raise EdgeIrisError(f"{path}: larger than {_LARGEST >> 20} MiB; split it")
    return content


def grids_in(path: str, content: bytes, encoding: str = "utf-8-sig", sheet: str = "") -> list[Grid]:
    """The end of `path` says what kind of file it is. With no `sheet`, a workbook gives all that are not hidden."""
    if path.lower().endswith(_WORKBOOKS):
        return _sheets(path, content, sheet)
    if path.lower().endswith(_OTHER_WORKBOOKS):
        raise EdgeIrisError(f"{path}: this kind of workbook is not read; open it, choose Save As, .xlsx or CSV UTF-8")
    try:
        content.decode(encoding)
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        name = "UTF-8" if encoding == "utf-8-sig" else encoding
        raise WrongEncoding(f"{path}, line {line}: not {name} text; save it as CSV UTF-8") from None
    except (LookupError, ValueError):
        raise EdgeIrisError(f"there is no encoding {encoding!r}") from None
    return [Grid(path, partial(_records, path, content, encoding, delimiter)) for delimiter in ",;\t"]


def headers_in(grids: Sequence[Grid]) -> list[Header]:
    """The first rows, as far as they can be read with a delimiter that may be the wrong one."""
    found = []
    for grid in grids:
        with suppress(EdgeIrisError):
            for line, cells in islice(grid.records(1, False), _PREAMBLE):
                found += [Header(grid, line, cells)] * any(cells)
    if grids and not found:
        list(islice(grids[0].records(1, False), _PREAMBLE))  # which may have more to say
    return found


def table_under(header: Header, columns: Sequence[str]) -> Table:
    """`columns` names each of the header's cells."""

    def body() -> _Records:
        for line, cells in header.grid.records(header.line, True):
            if any(cells) and cells != header.cells and not (cells[0].startswith("#") and not any(cells[1:])):
                yield line, cells

    bare = {at for at, heading in enumerate(header.cells) if not heading}
    for count, (_, cells) in enumerate(body(), 1):
        if count > MOST_ROWS:
            raise EdgeIrisError(f"{header.grid.path}: over {MOST_ROWS:,} rows; split it")
        if bare:
            bare.difference_update(at for at, cell in enumerate(cells) if cell)
    return Table(frozenset(name for at, name in enumerate(columns) if at not in bare), columns, body)


def as_cell(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(tuple("=+-@")) else value


def _sheets(path: str, content: bytes, wanted: str) -> list[Grid]:
    program = [sys.executable, str(Path(__file__).with_name("workbook_reader.py")), json.dumps(wanted)]
    read = subprocess.run(program, input=content, capture_output=True, check=False)
    if read.returncode < 0 or re.search(rb"MemoryError|limit exceeded", read.stderr):
        raise EdgeIrisError(f"{path}: too large once it is unpacked; copy the list alone into a new workbook")
    if read.returncode:
        detail = read.stderr.decode(errors="replace").strip().rpartition("\n")[2][:200]
        cause = f"not an .xlsx workbook, or damaged, or locked by a password ({detail})"
        raise EdgeIrisError(f"{path}: {cause}; open it, choose Save As, CSV UTF-8, and give that file")
    if not (sheets := json.loads(read.stdout)) and wanted:
        raise EdgeIrisError(f"{path}: has no sheet called {wanted!r}")
    return [Grid(path, partial(_rows, own["rows"]), own["name"], frozenset(own["hidden"])) for own in sheets]


def _rows(rows: list[list[str]], start: int, _strict: bool) -> _Records:
    return islice(enumerate(rows, 1), start - 1, None)


def _records(path: str, content: bytes, encoding: str, delimiter: str, start: int, strict: bool) -> _Records:
    """From line `start` on. No more than one row is in memory at a time."""
    file = io.TextIOWrapper(io.BytesIO(content), encoding)
    first, length = start, 0  # of the row that is being read

    def lines() -> Iterator[str]:
        nonlocal length
        for number, line in enumerate(iter(partial(file.readline, _LONGEST_ROW + 1), ""), 1):
            if number > _MOST_LINES:
                raise EdgeIrisError(f"{path}: over {_MOST_LINES:,} lines; split it")
            if number >= start:
                if (length := length + len(line)) > _LONGEST_ROW:
                    cause = f"the row has over {_LONGEST_ROW:,} characters; is a quote left open?"
                    raise EdgeIrisError(f"{path}, line {first}: {cause}")
                yield line

    reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True, strict=strict)
    try:
        for cells in reader:
            yield first, [cell.strip() for cell in cells]
            first, length = start + reader.line_num, 0
    except csv.Error as error:
        fix = 'end a quoted cell with ", and write a quote inside it as ""'
        raise EdgeIrisError(
            f"{path}, line {first}: a quote is not closed where its cell ends ({error}); {fix}"
        ) from None
