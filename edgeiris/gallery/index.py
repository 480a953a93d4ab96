"""The codes that are searched, in memory. Adding or removing one does not touch the others."""

import numpy as np

from edgeiris import code
from edgeiris.arrays import Array
from edgeiris.gallery.crops import Entry
from edgeiris.screening import Screener, shortlist
from edgeiris.screening.bits import BYTES, screening_bits
from edgeiris.template import Template


class Index:
    def __init__(self, cue_size: int) -> None:
        self.entries: list[Entry] = []
        self._rows: dict[int, int] = {}  # by crop
        # Codes, screening bits and cues.
        self._tables: list[Array] = [
            np.empty((0, 2, code.COLUMNS), np.uint64),
            np.empty((0, BYTES), np.uint8),
            np.empty((0, cue_size), np.float32),
        ]

    def __len__(self) -> int:
        return len(self.entries)

    def reserve(self, more: int) -> None:
        """Make room, with plenty to spare: pages that are never written cost no memory."""
        size = len(self)
        if size + more > len(self._tables[0]):
            for at, old in enumerate(self._tables):
                self._tables[at] = np.empty((2 * (size + more) + 1024, *old.shape[1:]), old.dtype)
                self._tables[at][:size] = old[:size]

    def add(self, entries: list[Entry], codes: Array, cues: Array) -> None:
        self.reserve(len(entries))
        for table, rows in zip(self._tables, (codes, screening_bits(codes), cues), strict=True):
            table[len(self) : len(self) + len(entries)] = rows
        self._rows |= {entry.crop: row for row, entry in enumerate(entries, len(self))}
        self.entries += entries

    def remove(self, crop: int) -> None:
        if (row := self._rows.pop(crop, None)) is None:
            return
        moved, last = self.entries.pop(), len(self)
        if row < last:
            self.entries[row], self._rows[moved.crop] = moved, row
        for table in self._tables:
            table[row], table[last] = table[last], 0

    def nearest(self, probe: Template, screener: Screener) -> tuple[list[Entry], Array]:
        """The shortlist for a probe, and its codes."""
        _, bits, cues = (table[: len(self)] for table in self._tables)
        return self._at(shortlist(screener, probe, bits, cues).tolist())

    def of(self, crops: list[int]) -> tuple[list[Entry], Array]:
        return self._at([self._rows[crop] for crop in crops if crop in self._rows])

    def _at(self, rows: list[int]) -> tuple[list[Entry], Array]:
        return [self.entries[row] for row in rows], self._tables[0][rows]
