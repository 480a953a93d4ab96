"""The site's present faults and alarms."""

from collections.abc import Iterable, Iterator, Mapping

from edgeiris.storage.database import Database
from edgeiris_device.access.site import Site
from edgeiris_device.daemon.status import Problem, Status
from edgeiris_device.fleet.trust.member import Member


def site_problems(status: Status, database: Database) -> tuple[Problem, ...]:
    """This device's own and, on a kiosk, every door's. `status` is as the daemon gives it."""
    name = None
    if Site(database).fleet_role():
        member = Member.load(database)
        name = member.name_of(member.id)
    faults = {**status.faults, **(status.fleet.faults if status.fleet else {})}
    return (*problems_of(name, faults, status.alarms), *(status.fleet.problems if status.fleet else ()))


def problems_of(
    device: str | None, faults: Mapping[str, str], alarms: Iterable[str], sends_log: bool = True
) -> Iterator[Problem]:
    yield from (Problem(device, "alarm", alarm, alarm.replace("_", " "), sends_log) for alarm in alarms)
    yield from (Problem(device, "fault", part, text, sends_log) for part, text in faults.items())
