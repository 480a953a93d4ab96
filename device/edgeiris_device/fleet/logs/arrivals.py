"""Follow all the logs in the order in which their records reach this device, and miss none."""

from collections.abc import Collection, Sequence

from edgeiris.storage.audit import AuditLog, Record
from edgeiris.storage.database import Database
from edgeiris.storage.fleet.log_copies import arrivals, last_arrival
from edgeiris_device.fleet.logs.sources import ALL, sources
from edgeiris_device.fleet.logs.telling import Teller

_AT_ONCE = 250  # records of this device's, and as many of the others'


def cursor_now(database: Database) -> list[int]:
    """It changes whenever any log here gains a record."""
    return [AuditLog(database).last(), last_arrival(database)]


def arrived(
    database: Database, cursor: Sequence[int] | None, events: Collection[str]
) -> tuple[list[Record], list[int]]:
    """Some of these events that came since the cursor, oldest first and with nobody's name; and the next cursor.

    There may be more for as long as the cursor moves. None begins now.
    """
    now = cursor_now(database)
    if cursor is None or list(cursor) == now:
        return [], now
    by_device = {source.device: source for source in sources(database, ALL)}
    here = next(iter(by_device))
    own = AuditLog(database).between(cursor[0] + 1, now[0], _AT_ONCE)
    reached = [own[-1][0] if len(own) == _AT_ONCE else now[0], min(now[1], cursor[1] + _AT_ONCE)]
    came = [(here, record) for _, record in own] + list(arrivals(database, cursor[1], reached[1]))
    teller = Teller(database, names=False)
    wanted = [(device, record) for device, record in came if record["event"] in events and device in by_device]
    wanted.sort(key=lambda own: own[1]["time"])
    return [teller.told(by_device[device], record) for device, record in wanted], reached
