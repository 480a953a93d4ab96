"""The codes that are searched, in memory. Adding or removing one does not touch the others."""

from dataclasses import dataclass

import numpy as np

from edgeiris import code, screen
from edgeiris.arrays import Array


@dataclass(frozen=True, slots=True)
class Entry:
    crop: int
    person_id: str
    side: str


class Index:
    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self._rows: dict[int, int] = {}  # by crop
        self._codes = np.empty((0, 2, code.COLUMNS), np.uint64)
        self._bits = np.empty((0, screen.BYTES), np.uint8)

    def __len__(self) -> int:
        return len(self.entries)

    def reserve(self, more: int) -> None:
        """Make room, with plenty to spare: pages that are never written cost no memory."""
        size = len(self)
        if size + more > len(self._codes):
            codes, bits = (
                np.empty((2 * (size + more) + 1024, *a.shape[1:]), a.dtype) for a in (self._codes, self._bits)
            )
            codes[:size], bits[:size] = self._codes[:size], self._bits[:size]
            self._codes, self._bits = codes, bits

    def add(self, entries: list[Entry], codes: Array) -> None:
        self.reserve(len(entries))
        rows = slice(len(self), len(self) + len(entries))
        self._codes[rows], self._bits[rows] = codes, screen.screening_bits(codes)
        self._rows |= {entry.crop: row for row, entry in enumerate(entries, len(self))}
        self.entries += entries

    def remove(self, crop: int) -> None:
        if (row := self._rows.pop(crop, None)) is None:
            return
        moved, last = self.entries.pop(), len(self)
        if row < last:
            self.entries[row], self._rows[moved.crop] = moved, row
            self._codes[row], self._bits[row] = self._codes[last], self._bits[last]
        self._codes[last], self._bits[last] = 0, 0

    def nearest(self, probe: Array) -> tuple[list[Entry], Array]:
        """The shortlist for a probe's code, and its codes."""
        return self._at(screen.shortlist(probe, self._bits[: len(self)]).tolist())

    def of(self, crops: list[int]) -> tuple[list[Entry], Array]:
        return self._at([self._rows[crop] for crop in crops if crop in self._rows])

    def _at(self, rows: list[int]) -> tuple[list[Entry], Array]:
        return [self.entries[row] for row in rows], self._codes[rows]
