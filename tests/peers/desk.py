"""What twenty idle doors cost a kiosk, beside the same kiosk with none: python -m tests.peers.desk"""

import tempfile
import time
from contextlib import closing
from pathlib import Path

from edgeiris_device.fleet.doors.overview import overview
from edgeiris_device.fleet.doors.revocations import revocations
from tests.device.fleet.paired import make_site
from tests.device.fleet.rig import Fleet, eventually
from tests.peers.table import Row

_DOORS, _SUSPENDED, _SECONDS, _POLLS = 20, 20, 30, 10


def idle_desk(folder):
    """Each device is only its sync thread, which is all that talks to the broker."""
    site = make_site(folder, doors=_DOORS)
    (kiosk,) = site.kiosks
    for number in range(_SUSPENDED):
        kiosk.people.add(name := f"person {number}")
        kiosk.site.set_access(name, {"suspended": True})
    kiosk.stick_to(*site.doors)
    with closing(Fleet(site, folder)) as fleet:
        fleet.start_broker()
        desk = fleet.start_thread(kiosk)
        assert eventually(lambda: fleet.synced(kiosk), 300)
        (alone,) = _shares(desk)
        doors = [fleet.start_thread(door) for door in site.doors]
        assert eventually(lambda: not any(own.lacking for own in revocations(kiosk.ledger)) or time.sleep(2), 600)
        assert eventually(lambda: fleet.synced(*site.all), 300)
        time.sleep(5)
        hearing, door = _shares(desk, doors[0])
        assert all(own.link == "online" for own in desk.status().doors)
        began = time.thread_time()
        for _ in range(_POLLS):
            overview(kiosk.ledger, fleet.status(kiosk)), revocations(kiosk.ledger)
        poll = (time.thread_time() - began) / _POLLS
    figure = f"{hearing:.2%} of a core, {hearing / alone:.1f} times its cost with none"
    yield Row(f"a kiosk's sync, hearing {_DOORS} idle doors", figure)
    yield Row("an idle door's sync", f"{door:.2%} of a core")
    yield Row(f"one refresh of the Doors page, with {_SUSPENDED} suspensions", f"{1000 * poll:.0f} ms of CPU")


def _shares(*syncs):
    clocks = [time.pthread_getcpuclockid(sync._thread.ident) for sync in syncs]
    before = list(map(time.clock_gettime, clocks))
    time.sleep(_SECONDS)
    return [(time.clock_gettime(clock) - start) / _SECONDS for clock, start in zip(clocks, before, strict=True)]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for row in idle_desk(Path(scratch)):
            print(row, flush=True)
