"""Search a million audit records, beside release 0.2.0: python -m tests.peers.audit_search DIR [RECORDS]

DIR holds the source of 0.2.0, which writes the device's own log. This release then upgrades that gallery. Its times are
those of a whole request for the Audit page, and 0.2.0's those of its search alone.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from datetime import datetime, timezone
from itertools import islice
from pathlib import Path
from statistics import median

import httpx

from edgeiris.storage.audit import AuditLog
from edgeiris_device.access.accounts import Accounts
from edgeiris_device.daemon.log_upkeep import upkeep
from edgeiris_device.fleet.logs.messages import MOST_RECORDS, Batch
from edgeiris_device.fleet.logs.receiving import take_batch
from tests.device.fleet.paired import Device, make_site, rules
from tests.device.web.serving import pages_of
from tests.peers.table import Row

_PEOPLE, _DOORS, _REPEATS, _MOST_MS = 10_000, 20, 5, 200
_SECONDS = 360 * 86400  # that the records span
_BEGINS = time.time() - _SECONDS
_EARLY = {"until": f"{datetime.fromtimestamp(_BEGINS + 30 * 86400, timezone.utc):%F}"}
_IN_BOTH = {
    "the newest": {},
    "an event that never happened": {"event": "alarm"},
    "one person": {"person": "person 77"},
    "one person's denials in the first month": {"person": "person 77", "decision": "denied", **_EARLY},
    "filters that exclude each other": {"event": "exit", "decision": "granted"},
}
_NEW = {
    "a part of a name": {"person": "SON 777"},
    "a part of every name": {"person": "pers"},
    "nights": {"hours": "22:00-06:00"},
    "every filter, finding nothing": {"person": "pers", "event": "decision", "decision": "undelivered"}
    | {"since": "2020-01-01 08:00", "hours": "22:00-06:00"},
}


def own_log(folder, old, count):
    peer = [
        sys.executable,
        Path(__file__).with_name("audit_search_peer.py"),
        folder,
        str(_PEOPLE),
        json.dumps(_IN_BOTH),
    ]
    lines = "".join(f"{json.dumps(own)}\n" for own in _records(count, 0))
    environment = os.environ | {"PYTHONPATH": f"{old}:{old}/device"}
    done = subprocess.run(peer, input=lines, env=environment, stdout=subprocess.PIPE, text=True, check=True)
    start = time.perf_counter()
    device = Device(folder)
    yield Row(f"upgrading a gallery of {count:,} records, with its copy", f"{time.perf_counter() - start:.1f} s")
    steps = list(_seconds_of_steps(upkeep(device.database)))
    yield Row("indexing it afterwards", f"{sum(steps):.1f} s of work, in steps of {1000 * max(steps):.0f} ms at most")
    device.site.set_rules(rules("Europe/Berlin"))
    with _client(device) as api:
        yield from _searches(api, "own log", {}, json.loads(done.stdout))


def copied_logs(folder, count):
    site = make_site(folder, doors=_DOORS)
    (kiosk,), took = site.kiosks, 0.0
    kiosk.site.set_rules(rules("Europe/Berlin"))
    with kiosk.database.writing():
        ids = [kiosk.people.add(f"person {number}").id for number in range(_PEOPLE)]
    for seed, door in enumerate(site.doors):
        entries, after = _entries(_records(count // _DOORS, seed), ids), None
        while records := list(islice(entries, MOST_RECORDS)):
            start = time.perf_counter()
            batch = Batch(made=0, last=count, inherited=0, after=after, records=records, holes=[])
            assert take_batch(kiosk.database, door.ledger.member.id, batch)
            took, after = took + time.perf_counter() - start, records[-1]
    took += sum(_seconds_of_steps(upkeep(kiosk.database)))
    yield Row(f"a kiosk stores and indexes {count:,} records", f"{took:.1f} s, {kiosk.database.size() / 1e6:.0f} MB")
    with _client(kiosk) as api:
        yield from _searches(api, f"{_DOORS} doors", {"door": "all"}, {})
        AuditLog(kiosk.database).append("exit")
        yield Row("the Events page's refresh", f"{_milliseconds(api, '/api/events/site', {}):.0f} ms")


def _records(count, seed):
    """Times, and the rest with each person as a number."""
    chance = random.Random(seed)
    for step in range(count):
        at, draw = _BEGINS + _SECONDS * (step + chance.random()) / count, chance.random()
        outcome = (
            {"decision": "granted", "reason": None} if draw > 0.3 else {"decision": "denied", "reason": "schedule"}
        )
        rest = {"person": chance.randrange(_PEOPLE), "eye": "left", "score": 30.0, "threshold": 9.0, "frames": 1}
        yield at, {"event": "exit"} if draw < 0.2 else {"event": "decision", **outcome, **rest}


def _entries(records, ids):
    for number, (at, record) in enumerate(records, 1):
        yield number, at, json.dumps(record | ({"person": ids[record["person"]]} if "person" in record else {}))


def _seconds_of_steps(steps):
    start = time.perf_counter()
    for _ in steps:
        yield time.perf_counter() - start
        start = time.perf_counter()


@contextmanager
def _client(device):
    headers = {"Authorization": f"Bearer {Accounts(device.database).add_token('bench', 'administrator')}"}
    with closing(device.database), pages_of(device.folder) as url:
        yield httpx.Client(base_url=url, headers=headers, timeout=600, trust_env=False)


def _searches(api, title, scope, theirs):
    for name, filters in (_IN_BOTH | _NEW).items():
        ours = _milliseconds(api, "/api/audit", scope | filters)
        beside = f", against {theirs[name]:,.0f} ms: {theirs[name] / ours:.2f} times as fast" if name in theirs else ""
        yield Row(f"{title}, {name}", f"{ours:.0f} ms{beside}", f"{_MOST_MS} ms", ours <= _MOST_MS)


def _milliseconds(api, path, filters):
    return median(
        1000 * api.get(path, params=filters).raise_for_status().elapsed.total_seconds() for _ in range(_REPEATS)
    )


if __name__ == "__main__":
    source, records = Path(sys.argv[1]).absolute(), int(sys.argv[2]) if sys.argv[2:] else 1_000_000
    with tempfile.TemporaryDirectory() as scratch:
        for rows in (own_log(Path(scratch, "own"), source, records), copied_logs(Path(scratch, "site"), records)):
            for row in rows:
                print(row, flush=True)
