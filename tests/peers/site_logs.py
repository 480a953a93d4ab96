"""Twenty door processes, a kiosk and a real Mosquitto: python -m tests.peers.site_logs [DOORS]

The kiosk is read only through the requests that its pages make.
"""

import csv
import io
import random
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from statistics import median

import httpx

from edgeiris.storage.audit import AuditLog
from edgeiris_device.access.accounts import Accounts
from edgeiris_device.daemon.control import ask
from edgeiris_device.fleet.replication.ledger import CONTACT
from edgeiris_device.simulation.soak.rig import wait_until
from tests.device.fleet.paired import make_site
from tests.device.fleet.rig import Fleet
from tests.peers.table import Row

_EVENTS, _A_DAY, _FLOOD = 40, 3000, 100_000  # records
_POLL_SECONDS = 0.2  # as in events.js
_DAY = 86400


def site_logs(folder, doors=20):
    site = make_site(folder, doors=doors)
    (kiosk,) = site.kiosks
    kiosk.people.add("leaver")
    headers = {"Authorization": f"Bearer {Accounts(kiosk.database).add_token('bench', 'administrator')}"}
    with closing(Fleet(site, folder)) as fleet:
        fleet.start_broker()
        fleet.start(*site.doors)
        fleet.start(kiosk, more="[web]\nport = 0\n")
        assert _eventually(lambda: fleet.synced(*site.all) and fleet.status(kiosk).web)
        api = httpx.Client(base_url=fleet.status(kiosk).web, headers=headers, timeout=120, trust_env=False)
        assert _eventually(lambda: _differences(api, site) == (0, 0))
        yield _timed(f"an event at one of {doors} doors is on the desk's page", api, site.doors)
        yield from _outages(api, fleet, site)
        yield from _flood(api, site)


def _outages(api, fleet, site):
    away = site.doors[0]
    fleet.stop(away)
    began = time.time() - _DAY
    away.database.set_setting(CONTACT, began)
    _visits(away, [began + _DAY * step / _A_DAY for step in range(_A_DAY)])
    for forget in (False, True):
        for door in site.doors[1:]:  # so that batches are under way
            _visits(door, [time.time()] * 1500)
        fleet.stop_broker(forget)
        for door in site.doors[1:]:
            ask(door.folder, "unlock", "bench")
        fleet.start_broker()
        assert _eventually(lambda: fleet.synced(*site.kiosks, *site.doors[1:]))
    fleet.start(away)
    _eventually(lambda: fleet.synced(*site.all) and _differences(api, site) == (0, 0))
    missing, extra = _differences(api, site)
    problems = api.get("/api/audit?door=all").json()["problems"]
    total = sum(AuditLog(door.database).count() for door in site.doors)
    figure = f"{missing} missing and {extra} extra of {total:,}; {len(problems)} logs said to be amiss"
    name = "after two broker restarts, one with its database lost, and a door's day offline"
    yield Row(name, figure, "each once", not (missing or extra or problems))


def _flood(api, site):
    (kiosk,), flooding, other = site.kiosks, site.doors[0], site.doors[-1]
    with flooding.database.writing():  # so that all of it is there at once
        AuditLog(flooding.database).changes("reloaded", [{}] * _FLOOD)
    start = time.monotonic()
    time.sleep(0.5)
    suspended = time.monotonic()
    kiosk.site.set_access("leaver", {"suspended": True})
    assert wait_until(lambda: other.people.named("leaver").details.get("suspended"), 600)
    revoked = time.monotonic() - suspended
    shown = _delay(api, other)
    newest = {"door": flooding.folder.name, "event": "reloaded", "limit": 1}
    last = AuditLog(flooding.database).last() - 100
    still = api.get("/api/audit", params=newest).json()["records"][0]["number"] < last
    assert _eventually(lambda: api.get("/api/audit", params=newest).json()["records"][0]["number"] >= last)
    name = f"while a door floods {_FLOOD:,} records ({time.monotonic() - start:.0f} s{'' if still else ', over early'})"
    figure = f"a revocation takes {revoked:.2f} s, and another door's event {shown:.2f} s"
    yield Row(name, figure, "within 1 s", max(revoked, shown) < 1)


def _timed(name, api, doors):
    chance, delays = random.Random(0), []
    for turn in range(_EVENTS):
        time.sleep(chance.uniform(0.3, 0.6))  # so that events meet each phase of the loops
        delays.append(_delay(api, doors[turn % len(doors)]))
    figure = f"{median(delays):.2f} s usually, {max(delays):.2f} s at most, of {_EVENTS}"
    return Row(name, figure, "within 1 s", max(delays) < 1)


def _delay(api, door):
    """From the time in the door's record. The first request comes at any point of the page's wait."""
    seen = api.get("/api/events/site").json()["version"]
    event = door.folder.name, ask(door.folder, "unlock", "bench")["record"]
    time.sleep(random.uniform(0, _POLL_SECONDS))
    for _ in range(3000):
        page = api.get("/api/events/site", params={"seen": seen}).json()
        if event in [(own["door"], own["number"]) for own in page["records"] or ()]:
            return time.time() - AuditLog(door.database).stored_at([event[1]])[0][1]
        seen = page["version"]
        time.sleep(_POLL_SECONDS)
    raise TimeoutError(event)


def _visits(door, times):
    with door.database.writing():
        for at in times:
            AuditLog(door.database).append("decision", at, decision="denied", reason="no_match")


def _differences(api, site):
    """How many of the doors' records the desk's CSV lacks, and how many more it has."""
    rows = csv.DictReader(io.StringIO(api.get("/api/audit.csv?door=all").content.decode("utf-8-sig")))
    at_desk = Counter((row["door"], row["number"], row["event"]) for row in rows if row["door"].startswith("door"))
    written = Counter(
        (door.folder.name, str(own["number"]), own["event"])
        for door in site.doors
        for own in AuditLog(door.database).records()
    )
    return (written - at_desk).total(), (at_desk - written).total()


def _eventually(condition):
    return wait_until(lambda: condition() or time.sleep(1), 600)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for row in site_logs(Path(scratch), *map(int, sys.argv[1:])):
            print(row, flush=True)
