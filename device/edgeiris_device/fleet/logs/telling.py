"""A record as people see it: with names, in the site's zone, and in words."""

import time
from collections.abc import Iterable, Iterator
from datetime import datetime, timezone
from functools import cache

from edgeiris.storage.audit import LATEST, Record
from edgeiris.storage.database import Database
from edgeiris.storage.merges import Merges
from edgeiris.storage.people import People
from edgeiris_device.access.site import Site
from edgeiris_device.fleet.logs.search import Found
from edgeiris_device.fleet.logs.sources import Source, device_names
from edgeiris_device.fleet.logs.words import in_words


class Teller:
    """It asks for each name once, so it serves one search."""

    def __init__(self, database: Database, names: bool = True) -> None:
        self._people = People(database) if names else None
        self._merges = Merges(database)
        self._devices = device_names(database)
        self._zone = Site(database).zone()
        self.zone = self._zone.key if self._zone else "/".join(dict.fromkeys(time.tzname))
        self._name_of = cache(self._look_up)

    def each(self, found: Iterable[Found]) -> Iterator[Record]:
        return (self.told(own.source, own.record) for own in found)

    def told(self, source: Source, record: Record) -> Record:
        """What a record itself says under one of the keys that are added here does not count."""
        moment = datetime.fromtimestamp(min(max(record["time"], 0), LATEST - 86400), timezone.utc)
        label, text = in_words(record, self._devices, self._zone)
        told = {key: value for key, value in record.items() if key not in ("name", "current_person")} | {
            "time": moment.isoformat(timespec="milliseconds"),
            "local_time": moment.astimezone(self._zone).isoformat(timespec="milliseconds"),
            "zone": self.zone,
            "door": source.name,
            "door_id": source.device,
            "label": label,
            "text": text,
        }
        if self._people and "person" in record:
            told["name"] = self._name_of(str(record["person"])) if record["person"] else None
            if (current := self._merges.current_id(str(record["person"]))) != str(record["person"]):
                told["current_person"] = current
        return told

    def _look_up(self, person_id: str) -> str | None:
        person = self._people and self._people.listed(self._merges.current_id(person_id))
        return person.name if person else None
