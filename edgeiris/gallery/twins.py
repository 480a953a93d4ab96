"""Find the enrolled eyes that are also enrolled under another name."""

from collections.abc import Iterable, Sequence

from edgeiris.gallery.search import Searcher
from edgeiris.gallery.templates import Templates
from edgeiris.matching import calibration
from edgeiris.pipeline.template import Template
from edgeiris.recognizer import Recognizer
from edgeiris.storage.crops import Crops, Entry
from edgeiris.storage.database import Database
from edgeiris.storage.twins import Twin, Twins

_BUDGET = 1e-7  # the chance that one search pairs two strangers; a site makes tens of thousands


class TwinFinder:
    def __init__(self, database: Database, recognizer: Recognizer) -> None:
        self._database = database
        self._templates = Templates(database, recognizer)
        self._searcher = Searcher(self._templates, recognizer)
        self.cache = self._templates.cache

    def search(self, entries: Sequence[Entry], probes: Iterable[Template | None] | None = None) -> None:
        """Store the twins of these crops. `probes` are their templates, where the caller has them."""
        if probes is None:
            probes = self.cache.make(map(Crops(self._database).sound_picture, entries))
        self._templates.take_up(list(self._templates.waiting.values()))
        for entry, probe in zip(entries, probes, strict=True):
            if not probe:
                continue
            with self._database.reading():
                self._templates.catch_up()
                threshold = calibration.threshold(self._templates.count(), 1, _BUDGET)
                hits = self._searcher.try_face((probe,), threshold, 1).hits
            if others := [hit for hit in hits if hit.score >= threshold and hit.person != entry.person_id]:
                with self._database.writing():
                    for hit in others:
                        Twins(self._database).add(Twin(entry.person_id, entry.side, hit.person, hit.side))
