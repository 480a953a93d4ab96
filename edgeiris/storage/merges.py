"""Who was merged into whom, by opaque id, so that what the logs say of either is found under the one who stays."""

from edgeiris.storage.database import Database
from edgeiris.storage.settings import Setting

_MERGED = Setting[dict[str, str]]("merged", {})  # for each id that went, the id that it went into


class Merges:
    """As they are when this is made."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._into = dict(database.setting(_MERGED))

    def current_id(self, person_id: str) -> str:
        """The id that stands for this one now, which for most people is the same."""
        passed = set()
        while person_id in self._into and person_id not in passed:
            passed.add(person_id)
            person_id = self._into[person_id]
        return person_id

    def all_ids(self, person_id: str) -> list[str]:
        """Every id that this person has had, the current one first."""
        current = self.current_id(person_id)
        return [current, *(gone for gone in self._into if gone != current and self.current_id(gone) == current)]

    def put(self, gone: str, kept: str | None) -> None:
        """With no `kept`, forget that there was a merge."""
        if self._into.get(gone) != kept:
            self._into = {key: own for key, own in (self._into | {gone: kept}).items() if own}
            self._database.set_setting(_MERGED, self._into)
