"""Make one model's templates from the stored crops, and put them on the disk."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

import cv2
import numpy as np

from edgeiris.errors import DamagedRecord, StorageError
from edgeiris.pipeline import unwrap
from edgeiris.pipeline.reflection import Reflection
from edgeiris.pipeline.template import Reference, Template
from edgeiris.recognizer import Recognizer
from edgeiris.storage.crops import Crops, Entry
from edgeiris.storage.database import Database
from edgeiris.storage.templates import StoredTemplates
from edgeiris.system.parallel import Progress, in_order

DERIVED_AT_ONCE = 32  # crops per transaction; an interrupted run loses no more


class Cache:
    def __init__(self, database: Database, recognizer: Recognizer) -> None:
        self._database = database
        self._crops = Crops(database)
        self._recognizer = recognizer
        self.stored = StoredTemplates(database, recognizer.template_model)
        self.lost: list[Entry] = []  # found to have no strip, and no picture to make one from

    def derive(self, entries: Sequence[Entry], progress: Progress | None = None) -> None:
        """Make and store their templates. A damaged picture gives none. Other processes can write meanwhile."""
        templates = self.make(map(self._crops.sound_picture, entries))
        for start in range(0, len(entries), DERIVED_AT_ONCE):
            batch = entries[start : start + DERIVED_AT_ONCE]
            made = list(islice(templates, len(batch)))
            with self._database.writing():
                for entry, template in zip(batch, made, strict=True):
                    if self._crops.exists(entry):
                        self.put(entry, template)
            if progress:
                progress(start + len(batch), len(entries))

    def make(self, pictures: Iterable[bytes]) -> Iterator[Template | None]:
        """None where this model finds no iris."""
        return in_order(self._template, pictures, self._recognizer.threads)

    def put(self, entry: Entry, template: Template | None) -> None:
        if template is None:
            self.stored.put_unreadable(entry)
        else:
            code = template.code.tobytes() + template.screening_features.tobytes()
            self.stored.put(entry, code, template.strip.tobytes() + template.reflection.to_bytes())

    def reference(self, entry: Entry) -> Reference:
        """A strip that is missing or damaged is made again now. Raises `DamagedRecord` if its picture gives none."""
        if (content := self.stored.strip(entry)) is None:
            return self._made_again(entry)
        strip = np.frombuffer(content, np.int8, unwrap.ROWS * unwrap.COLUMNS).reshape(unwrap.ROWS, unwrap.COLUMNS)
        return Reference(strip, Reflection.from_bytes(content[strip.size :]) if len(content) > strip.size else None)

    def _made_again(self, entry: Entry) -> Reference:
        if (template := self._template(self._crops.sound_picture(entry))) is None:
            self.lost.append(entry)
            raise DamagedRecord(f"image {entry.crop} of {entry.person_id} is damaged, and is now left out; try again")
        with suppress(StorageError):  # a search waits for no other writer, and the next one tries again
            self.put(entry, template)
        return Reference(template.strip, template.reflection)

    def _template(self, picture: bytes) -> Template | None:
        crop = cv2.imdecode(np.frombuffer(picture, np.uint8), cv2.IMREAD_GRAYSCALE) if picture else None
        made = None if crop is None else self._recognizer.template_or_problem(crop)
        return made if isinstance(made, Template) else None
