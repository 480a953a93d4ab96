"""One model's templates in memory, kept in sync with the file."""

from collections.abc import Sequence

import cv2
import numpy as np

from edgeiris.arrays import Array, Image
from edgeiris.gallery.cache import Cache
from edgeiris.gallery.index import Index
from edgeiris.pipeline import encode
from edgeiris.pipeline.template import Template
from edgeiris.recognizer import Recognizer
from edgeiris.storage.crops import Crops, Entry
from edgeiris.storage.database import Database
from edgeiris.storage.templates import CodePage, drop_other_models
from edgeiris.system.parallel import Progress


class Templates:
    def __init__(self, database: Database, recognizer: Recognizer) -> None:
        self.index = Index(recognizer.threads)
        self.waiting: dict[int, Entry] = {}  # by crop: those that this model has yet to derive
        self._unreadable: dict[int, Entry] = {}
        feature_count = recognizer.screener.feature_count
        self._layout = np.dtype([("code", np.uint64, (2, encode.COLUMNS)), ("features", np.float32, (feature_count,))])
        self._database = database
        self.cache = Cache(database, recognizer)
        self._stored = self.cache.stored
        self._crops = Crops(database)
        self._last_crop = 0
        self._last_removal = self._crops.last_removal()

    @property
    def revision(self) -> tuple[int, int]:
        """Changes whenever a crop is added or removed."""
        return self._last_crop, self._last_removal

    def count(self, person_id: str | None = None) -> int:
        """The templates of everybody, or of one person, with those that are yet to be derived."""
        if person_id is None:
            return len(self.index) + len(self.waiting)
        return len(self.of_person(person_id)[0]) + sum(own.crop in self.waiting for own in self._crops.of(person_id))

    def waiting_people(self) -> set[str]:
        return {entry.person_id for entry in self.waiting.values()}

    def store(self, person_id: str, side: str, crop: Image, template: Template) -> None:
        picture = cv2.imencode(".png", crop)[1].tobytes()
        with self._database.writing():
            self.cache.put(self._crops.add(person_id, side, picture), template)

    def derive(self, progress: Progress | None = None) -> None:
        """Make the templates that this model lacks. Other processes can write meanwhile."""
        with self._database.reading():
            waiting = list(self.waiting.values())
            lacking = self._stored.lacking(waiting) + self._stored.lacking_after(self._last_crop)
        self.cache.derive(lacking, progress)
        self.take_up(waiting)

    def catch_up(self) -> bool:
        """Read what was added to the file and removed from it. False if any crop is waiting to be derived."""
        with self._database.reading():
            while self.cache.lost:
                entry = self.cache.lost.pop()
                self.index.remove(entry.crop)
                self._unreadable[entry.crop] = entry
            for removal in self._crops.removals_after(self._last_removal):
                self.index.remove(removal.crop)
                self.waiting.pop(removal.crop, None)
                self._unreadable.pop(removal.crop, None)
                self._last_removal = removal.number
            while page := self._stored.page_after(self._last_crop):
                self._add(page)
                self._last_crop = page.last_crop
            return not self.waiting

    def take_up(self, entries: Sequence[Entry]) -> None:
        """Move those of these waiting crops that have been derived meanwhile into the index."""
        with self._database.reading():
            for page in self._stored.pages_of([entry for entry in entries if entry.crop in self.waiting]):
                self._add(page)

    def check(self) -> None:
        """Raise if a crop in use was damaged. Strips are made again as needed."""
        with self._database.reading():
            self.catch_up()
            for entry in self.index.entries:
                self._crops.picture(entry)
                self.cache.reference(entry)

    def drop_all_but(self, models: list[str]) -> None:
        """A model's templates are kept whichever screener they were made for."""
        drop_other_models(self._database, models)

    def unreadable(self) -> list[Entry]:
        """The crops that give no template: this model finds no iris in them, or they are damaged."""
        return list(self._unreadable.values())

    def lost_eyes(self) -> set[tuple[str, str]]:
        """The person's id and the side of each enrolled eye none of whose crops gives a template."""
        eyes = {(entry.person_id, entry.side) for entry in self._unreadable.values()}
        with self._database.reading():
            return {
                (key, side)
                for key, side in eyes
                if all(entry.crop in self._unreadable for entry in self._crops.of(key) if entry.side == side)
            }

    def of_person(self, person_id: str, side: str | None = None) -> tuple[list[Entry], Array]:
        """The templates of one eye of theirs, or of both."""
        with self._database.reading():  # also keeps other threads from changing the index
            return self.index.of([entry.crop for entry in self._crops.of(person_id) if side in (None, entry.side)])

    def _add(self, page: CodePage) -> None:
        stored = np.frombuffer(page.codes, self._layout)
        self.index.add(page.entries, stored["code"], stored["features"])
        if self.waiting:
            for entry in page.entries + page.unreadable:
                self.waiting.pop(entry.crop, None)
        self._unreadable.update({entry.crop: entry for entry in page.unreadable})
        self.waiting.update({entry.crop: entry for entry in page.lacking})
