"""One model's templates of the stored crops, as sealed bytes. Codes and strips lie apart, so that codes load fast."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

from edgeiris.errors import DamagedRecord, StorageError
from edgeiris.storage.connection import Row
from edgeiris.storage.crops import Crops, Entry
from edgeiris.storage.database import Database

_PAGE = 256  # crops; few, so that their codes stay in the processor's cache
_CODES = """SELECT id, person, side, model, CAST(codes.sealed AS BLOB) FROM crops INDEXED BY crops_in_order
    LEFT JOIN codes ON crop = id AND model = ?"""


@dataclass(frozen=True, slots=True)
class CodePage:
    """The codes of some crops."""

    entries: list[Entry]
    codes: bytes  # one for each entry, end to end
    last_crop: int  # the next page starts after this one
    lacking: list[Entry]  # the crops that the model has not yet seen, or whose code is damaged
    unreadable: list[Entry]  # those in which it finds no iris, or whose picture is damaged


class StoredTemplates:
    def __init__(self, database: Database, model: str) -> None:
        self._sql = database.sql
        self._vault = database.vault
        self._crops = Crops(database)
        self._model = model
        self._code_kind = f"code/{model}"
        self._strip_kind = f"strip/{model}"

    def put(self, entry: Entry, code: bytes, strip: bytes) -> None:
        with self._sql.writing():
            self._insert("codes", entry, self._vault.seal(entry.label(self._code_kind), code))
            self._insert("strips", entry, self._vault.seal(entry.label(self._strip_kind), strip))

    def put_unreadable(self, entry: Entry) -> None:
        """Note that the model finds no iris in this crop, so that it is not tried again."""
        self._insert("codes", entry, None)

    def strip(self, entry: Entry) -> bytes | None:
        """None if it is missing or damaged."""
        query = "SELECT CAST(sealed AS BLOB) FROM strips WHERE crop = ? AND model = ?"
        return self._opened(entry, self._strip_kind, self._sql.value(query, entry.crop, self._model))

    def page_after(self, crop: int) -> CodePage | None:
        """None if there is no later crop."""
        with suppress(DamagedRecord, StorageError):
            if not self._index_skips(crop):
                return self._checked_page_after(crop)
        self._sql.execute("REINDEX crops")  # an index is derived too
        return self._checked_page_after(crop)

    def pages_of(self, entries: Sequence[Entry]) -> Iterator[CodePage]:
        """Of those that are still stored."""
        query = f"{_CODES} WHERE id IN (SELECT value FROM json_each(?)) ORDER BY id"
        for start in range(0, len(entries), _PAGE):
            crops = json.dumps([entry.crop for entry in entries[start : start + _PAGE]])
            if rows := self._sql.rows(query, self._model, crops):
                yield self._page(rows)

    def lacking_after(self, crop: int) -> list[Entry]:
        """The later crops that the model has not yet seen."""
        query = """SELECT id, person, side FROM crops INDEXED BY crops_in_order WHERE id > ?
            AND NOT EXISTS (SELECT 1 FROM codes WHERE crop = crops.id AND model = ?) ORDER BY id"""
        return [Entry(*row) for row in self._sql.rows(query, crop, self._model)]

    def lacking(self, entries: Sequence[Entry]) -> list[Entry]:
        """Those that are still stored, and that the model has not yet seen or whose code is damaged."""
        return [entry for page in self.pages_of(entries) for entry in page.lacking]

    def _index_skips(self, crop: int) -> bool:
        """A number that a flipped bit has lowered leads a search of the index past the crops before it.

        The table is quick to ask. If it differs, a scan of the whole index shows which of the two is at fault.
        """
        found = self._sql.value("SELECT id FROM crops INDEXED BY crops_in_order WHERE id > ? ORDER BY id LIMIT 1", crop)
        witnesses = (
            "SELECT id FROM crops NOT INDEXED WHERE id > ? ORDER BY id LIMIT 1",
            "SELECT min(+id) FROM crops INDEXED BY crops_in_order WHERE +id > ?",
        )
        return all(found != self._sql.value(query, crop) for query in witnesses)

    def _checked_page_after(self, crop: int) -> CodePage | None:
        """The crops come from an index, where a flipped bit would repeat some for ever, or pass over the rest."""
        if not (rows := self._sql.rows(f"{_CODES} WHERE id > ? ORDER BY id LIMIT ?", self._model, crop, _PAGE)):
            return None
        page = self._page(rows)
        rising = all(before < after for before, after in pairwise([crop, *(row[0] for row in rows)]))
        if not rising or not all(map(self._crops.exists, page.lacking)):  # a code that opens vouches for its crop
            raise DamagedRecord(f"{self._sql.path}: its list of images is damaged; restore a backup")
        return page

    def _page(self, rows: list[Row]) -> CodePage:
        entries, codes, lacking, unreadable = [], [], [], []
        for number, person, side, model, sealed in rows:
            entry = Entry(number, person, side)
            if code := self._opened(entry, self._code_kind, sealed):
                entries.append(entry)
                codes.append(code)
            elif model and sealed is None:
                unreadable.append(entry)
            else:
                lacking.append(entry)
        return CodePage(entries, b"".join(codes), rows[-1][0], lacking, unreadable)

    def _opened(self, entry: Entry, kind: str, sealed: bytes | None) -> bytes | None:
        """A damaged template counts as a missing one, since either is derived again from its crop."""
        try:
            return None if sealed is None else self._vault.open(entry.label(kind), sealed)
        except DamagedRecord:
            return None

    def _insert(self, table: str, entry: Entry, sealed: bytes | None) -> None:
        self._sql.execute(f"INSERT OR REPLACE INTO {table} VALUES (?, ?, ?)", entry.crop, self._model, sealed)


def drop_other_models(database: Database, prefixes: Sequence[str]) -> None:
    """Delete the templates of every model whose name starts with none of `prefixes`."""
    others = " AND ".join(["model NOT LIKE ? || '%'"] * len(prefixes))
    with database.writing():
        for table in ("codes", "strips"):
            database.sql.execute(f"DELETE FROM {table} WHERE {others}", *prefixes)
