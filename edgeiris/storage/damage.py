"""Look through a gallery for what cannot be read. Templates are left out, as they are derived again."""

from collections.abc import Callable

from edgeiris.errors import DamagedRecord, GalleryError
from edgeiris.storage.audit import AuditLog
from edgeiris.storage.crops import Crops, Entry
from edgeiris.storage.database import Database
from edgeiris.storage.fleet.log_copies import all_copies
from edgeiris.storage.people import People
from edgeiris.storage.settings import Setting

_NAMED = 5  # of each kind


def damage_in(database: Database) -> list[str]:
    """One sentence for each kind, with its remedy. It reads the whole file."""
    found = []
    for check in (Database.check, _settings, _people, _crops, _own_log, _copied_logs):
        try:
            check(database)
        except GalleryError as error:
            found.append(str(error))
    return list(dict.fromkeys(found))


def _settings(database: Database) -> None:
    names = [name for (name,) in database.sql.rows("SELECT name FROM settings WHERE name NOT LIKE '%/spare'")]
    if damaged := [name for name in names if not _opens(database.setting, Setting(name, None))]:
        raise GalleryError(f"damaged settings: {_some(damaged)}; set them again, or restore a backup")


def _people(database: Database) -> None:
    People(database).mend_indexes()
    if damaged := People(database).damaged():
        raise GalleryError(f"damaged records of people: {_some(damaged)}; remove each by that id, and enrol them again")


def _crops(database: Database) -> None:
    entries = [Entry(*row) for row in database.sql.rows("SELECT id, person, side FROM crops")]
    picture = Crops(database).picture
    eyes = sorted({(entry.person_id, entry.side) for entry in entries if not _opens(picture, entry)})
    if damaged := [f"the {side} eye of {_name(database, key)}" for key, side in eyes]:
        raise GalleryError(f"damaged images: {_some(damaged)}; remove each such eye, and enrol it again")


def _own_log(database: Database) -> None:
    AuditLog(database).verify()


def _copied_logs(database: Database) -> None:
    for copy in all_copies(database):
        copy.verify()


def _name(database: Database, person_id: str) -> str:
    person = People(database).listed(person_id)
    return repr(person.name) if person else person_id


def _opens(read: Callable[..., object], *arguments: object) -> bool:
    try:
        read(*arguments)
    except DamagedRecord:
        return False
    return True


def _some(things: list[str]) -> str:
    more = f" and {len(things) - _NAMED:,} more" if len(things) > _NAMED else ""
    return ", ".join(map(str, things[:_NAMED])) + more
