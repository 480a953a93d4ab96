"""CSV files as spreadsheets save them, and cells that a spreadsheet will not run."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterator, Mapping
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
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".numbers")
_Records = Iterator[tuple[int, list[str]]]  # the line on which each row starts, and its cells


class WrongEncoding(EdgeIrisError):
    pass


class NoHeader(EdgeIrisError):
    pass


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]  # by column, without the empty ones
    overflows: bool  # it has more cells than there are columns


@dataclass(frozen=True)
class Table:
    """A file that is known to be whole, and within the limits."""

    headings: dict[str, str]  # by column, as they are written. A column with cells and no heading is `column 4`
    _columns: list[str]
    _body: Callable[[], _Records]

    def rows(self) -> Iterator[Row]:
        for line, cells in self._body():
            given = {name: cell for name, cell in zip(self._columns, cells, strict=False) if cell}
            yield Row(line, given, any(cells[len(self._columns) :]))


def spelling(heading: str) -> str:
    """A heading without its case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "_", heading.lower()).strip("_")


def read_table(path: Path, columns: Mapping[str, str], needed: Collection[str], encoding: str = "utf-8-sig") -> Table:
    """`columns` maps each `spelling` of a column to its name; others are named by their own."""
    records = partial(_records, path, _content(path, encoding), encoding)

    def named(cells: list[str]) -> list[str]:
        spelt = (spelling(cell) or f"column_{number}" for number, cell in enumerate(cells, 1))
        return [columns.get(name, name) for name in spelt]

    known = set(columns.values())
    headers = [
        (len(given & known), delimiter, line, cells)
        for delimiter in ",;\t"
        for line, cells in _preamble(records(delimiter, strict=False))
        if (given := set(named(cells))).issuperset(needed)
    ]
    if not headers:
        list(islice(records(",", strict=False), _PREAMBLE))  # which may have more to say
        raise NoHeader(f"{path}: no header row; the first row names the columns, among them {','.join(needed)}")
    _, delimiter, start, header = max(headers, key=lambda found: found[0])
    names = named(header)
    if twice := [name for name in columns.values() if names.count(name) > 1]:
        raise EdgeIrisError(f"{path}, line {start}: two columns give the {twice[0]}; keep one")

    def body() -> _Records:
        for line, cells in records(delimiter, start):
            if any(cells) and cells != header and not (cells[0].startswith("#") and not any(cells[1:])):
                yield line, cells

    headings = {name: heading for name, heading in zip(names, header, strict=True) if heading}
    bare = {at for at, heading in enumerate(header) if not heading}
    for count, (_, cells) in enumerate(body(), 1):
        if count > MOST_ROWS:
            raise EdgeIrisError(f"{path}: over {MOST_ROWS:,} rows; split it")
        if bare:
            headings |= {names[at]: f"column {at + 1}" for at, cell in enumerate(cells) if cell and at in bare}
    return Table(headings, names, body)


def as_cell(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(tuple("=+-@")) else value


def _content(path: Path, encoding: str) -> bytes:
    if path.suffix.lower() in _WORKBOOKS:
        raise EdgeIrisError(f"{path}: a workbook is not read; open it, choose Save As, CSV UTF-8, and give that file")
    name = "UTF-8" if encoding == "utf-8-sig" else encoding
    try:
        with path.open("rb") as file:
            content = file.read(_LARGEST + 1)
        if len(content) > _LARGEST:
            raise EdgeIrisError(f"{path}: larger than {_LARGEST >> 20} MiB; split it")
        content.decode(encoding)
    except OSError as error:
        raise EdgeIrisError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise WrongEncoding(f"{path}, line {line}: not {name} text; save it as CSV UTF-8") from None
    except LookupError:
        raise EdgeIrisError(f"there is no encoding {encoding!r}") from None
    return content


def _preamble(records: _Records) -> _Records:
    """The first rows, as far as they can be read with a delimiter that may be the wrong one."""
    with suppress(EdgeIrisError):
        yield from islice(records, _PREAMBLE)


def _records(
    path: Path, content: bytes, encoding: str, delimiter: str, start: int = 1, strict: bool = True
) -> _Records:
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
