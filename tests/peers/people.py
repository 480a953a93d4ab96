"""Listing, filtering and changing many, on a kiosk. Run it alone with python -m tests.peers.people [PEOPLE ...]."""

import sys
import tempfile
import time
from pathlib import Path

from fastapi.testclient import TestClient

from edgeiris.storage.crops import Crops
from edgeiris.storage.people import Person
from edgeiris_device.access.accounts import Accounts
from edgeiris_device.config.web import WebConfig
from edgeiris_device.web.app import build_app
from tests.device.fleet.paired import make_site, rules
from tests.device.fleet.stateful.terminal import picture
from tests.peers.table import Row

SIZES = (1000, 10_000)
_EVERYBODY = {"people": {}, "add_groups": ["night"]}
REQUESTS = {
    "the list": ("GET", "/api/people", None),
    "a search": ("GET", "/api/people?q=person+77", None),
    "a filter by group, state and expiry": ("GET", "/api/people?group=staff&state=active&expires_by=2090-06-30", None),
    "the conflicts": ("GET", "/api/conflicts", None),
    "a preview of a change to everybody": ("PATCH", "/api/people", _EVERYBODY | {"dry_run": True}),
    "that change": ("PATCH", "/api/people", _EVERYBODY),
    "suspending a tenth": ("PATCH", "/api/people", {"people": {"group": "guests"}, "suspended": True}),
    "renaming the group of the rest": ("POST", "/api/rules/rename", {"old": "staff", "new": "team"}),
}


def everyday_work(folder, sizes=SIZES):
    """Each request's peer is reading every person's record once, in the same run."""
    for size in sizes:
        kiosk = _kiosk(folder / str(size), size)
        headers = {"Authorization": f"Bearer {Accounts(kiosk.database).add_token('bench', 'administrator')}"}
        with TestClient(build_app(WebConfig(), kiosk.folder, None), "http://localhost", headers=headers) as api:
            api.get("/api/people").raise_for_status()
            reading = min(_seconds(kiosk.people.all)[1] for _ in range(3))
            for name, (method, path, body) in REQUESTS.items():
                wall, cpu = _seconds(lambda: api.request(method, path, json=body).raise_for_status())  # noqa: B023
                figure = (
                    f"{1000 * wall:,.0f} ms, {1000 * cpu:,.0f} ms of CPU, {cpu / reading:.1f} times reading everybody"
                )
                yield Row(f"{name}, among {size:,} people", figure)


def _kiosk(folder, size):
    (kiosk,) = make_site(folder, doors=1).kiosks
    kiosk.site.set_rules(rules("Europe/Oslo", staff="mon-fri 08:00-18:00", guests="always", night="always"))
    with kiosk.database.writing():
        for number in range(size):
            details = {"groups": ["staff" if number % 10 else "guests"], "number": str(number)}
            details["valid_until"] = f"2090-{number % 12 + 1:02}-{number % 28 + 1:02}"
            kiosk.people.put(Person(key := f"{number:024x}", f"person {number}", {}, details))
            Crops(kiosk.database).add(key, "left", picture("eye", number))
    kiosk.ledger.collect_all()
    return kiosk


def _seconds(work):
    """By the wall clock, and of CPU."""
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall, time.process_time() - cpu


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for row in everyday_work(Path(scratch), [*map(int, sys.argv[1:])] or SIZES):
            print(row)
