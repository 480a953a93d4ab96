"""How far a kiosk has come with one device's log, and what it has found wrong with it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from edgeiris.errors import DamagedRecord
from edgeiris.storage.database import Database
from edgeiris.storage.fleet.log_copies import LogCopy
from edgeiris.storage.runs import Run


@dataclass(frozen=True)
class Progress:
    head: int = 0  # the device's last number that is accounted for, by a record or a hole
    made: float = 0.0  # when the device said so, by its own clock
    tip: tuple[int, str] | None = None  # the number and mark of the record from which the device is to go on
    holes: Sequence[Run] = ()  # numbers that the device is known to lack
    history: int = 1
    mending: bool = False  # the copy lost records, so old ones that come again are no sign of anything
    # These stand until an administrator has acknowledged them.
    gaps: Sequence[Run] = ()
    put_back: tuple[int, float] | None = None  # the first number that differed, and when that was noticed


def progress_of(database: Database, copy: LogCopy) -> Progress:
    """If it is damaged, the device sends all that it has again, and the copy takes what it lacks."""
    try:
        return Progress(**database.setting(copy.setting("progress")))
    except DamagedRecord:
        return Progress()


def save_progress(database: Database, copy: LogCopy, progress: Progress) -> None:
    database.set_setting(copy.setting("progress"), asdict(progress))
