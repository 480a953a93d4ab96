"""Searching the logs, and how their records are told."""

import csv
import io
import random
import re
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from starlette.testclient import TestClient

import edgeiris
import edgeiris_device
from edgeiris.storage import audit_index
from edgeiris.storage.audit import AuditLog
from edgeiris.storage.merges import Merges
from edgeiris_device.access.accounts import Accounts
from edgeiris_device.access.events import LABELS
from edgeiris_device.cli import main
from edgeiris_device.config.web import WebConfig
from edgeiris_device.daemon.log_upkeep import upkeep
from edgeiris_device.fleet.logs import ordering, search
from edgeiris_device.web.app import build_app
from tests.device.fleet.logs.carrying import by_receipts, found
from tests.device.fleet.paired import Device, make_site, rules
from tests.library.storage.raw import damage, raw

ZONE = ZoneInfo("Europe/Berlin")
START = datetime(2025, 3, 28, tzinfo=ZONE).timestamp()  # the clocks go forward two days later
NAMES = ("Ann Lee", "Zoë Lee", "=Bo")


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(audit_index, "_BLOCK", 16)
    monkeypatch.setattr(audit_index, "_LEAST", 3)
    monkeypatch.setattr(ordering, "_FIRST_PAGE", 10)
    monkeypatch.setattr(search, "_LOOKED_AT_FIRST", 70)


@pytest.fixture
def site(tmp_path):
    """Four days at two doors. `truth` has what happened."""
    site = make_site(tmp_path, doors=2)
    kiosk = site.kiosk = site.kiosks[0]
    kiosk.site.set_rules(rules(ZONE.key, staff="always"))
    for name in NAMES:
        kiosk.enrol(name)
    kiosk.people.update("Ann Lee", {"number": "E-17"})
    chance, site.truth = random.Random(1), []
    for door in site.doors:
        with door.database.writing():
            log = AuditLog(door.database)
            for step in range(60):
                at, name = START + 5820 * step, chance.choice(NAMES)  # both doors at the same moments
                decision = chance.choice(["granted", "granted", "denied", "undelivered"])
                said = "denied" if decision == "denied" else "granted"
                number = log.append("decision", at, decision=said, person=kiosk.people.named(name).id)
                log.append("exit", at)
                if decision == "undelivered":
                    log.append("undelivered", at + 2, record=number, to="relay")
                site.truth.append((door.folder.name, datetime.fromtimestamp(at, ZONE), name, decision))
        by_receipts(door, kiosk)
    return site


def decisions(kiosk, **filters):
    records = found(kiosk, **{"door": "all", "event": "decision"} | filters)
    return sorted((r["door"], datetime.fromisoformat(r["local_time"]), r["name"], r["decision"]) for r in records)


SEARCHES = [
    ({}, lambda door, at, name, decision: True),
    ({"door": "door1", "person": "LEE"}, lambda door, at, name, decision: door == "door1" and "Lee" in name),
    ({"person": "zoe", "decision": "granted"}, lambda door, at, name, made: (name, made) == ("Zoë Lee", "granted")),
    ({"person": "e-17"}, lambda door, at, name, decision: name == "Ann Lee"),
    ({"decision": "undelivered"}, lambda door, at, name, decision: decision == "undelivered"),
    ({"hours": "22:00-06:00"}, lambda door, at, name, decision: not 6 <= at.hour < 22),
    ({"hours": "3:00 - 4:00"}, lambda door, at, name, decision: at.hour == 3),
    (
        {"since": "2025-03-29 12:30", "until": "2025-03-30", "decision": "denied"},
        lambda door, at, name, made: "29 12:30" <= f"{at:%d %R}" < "31" and made == "denied",
    ),
]


def test_a_search_finds_just_what_happened_whatever_became_of_the_index(site):
    for tampering in (
        "SELECT 'nothing'",
        "DELETE FROM audit_index WHERE first % 32 = 0",
        "UPDATE audit_index SET sealed = (SELECT sealed FROM audit_index WHERE log = 1 AND first = 16)",
        "UPDATE audit_index SET last = last + 40 WHERE first = 32",
    ):
        list(upkeep(site.kiosk.database))
        assert raw(site.kiosk.folder, "SELECT count(*) FROM audit_index")[0][0] > 16
        raw(site.kiosk.folder, tampering)
        for filters, wanted in SEARCHES:
            assert decisions(site.kiosk, **filters) == sorted(own for own in site.truth if wanted(*own)) != [], filters
    assert found(site.kiosk, door="all", event="exit", decision="granted") == []


def test_an_indexed_search_opens_only_what_it_finds(site, monkeypatch):
    list(upkeep(database := site.kiosk.database))
    labels, open_ = [], database.vault.open
    monkeypatch.setattr(database.vault, "open", lambda label, sealed: labels.append(label) or open_(label, sealed))
    assert found(site.kiosk, door="all", event="alarm") == []
    assert len([label for label in labels if label.startswith(("log/", "audit/"))]) < 9


def test_a_record_that_was_away_while_the_index_was_built_is_found_again(home):
    device = Device(home)
    AuditLog(device.database).changes("login", [{}] * 40)
    raw(home, "CREATE TABLE aside AS SELECT * FROM audit WHERE number = 20")
    raw(home, "DELETE FROM audit WHERE number = 20")
    list(upkeep(device.database))
    raw(home, "INSERT INTO audit SELECT * FROM aside")
    damage(home, "audit", "number = 7")
    records = found(device, event="login")
    assert [own["number"] for own in records] == list(range(1, 41)) and records[6]["event"] == "damaged"


@pytest.fixture
def api(site):
    headers = {"Authorization": f"Bearer {Accounts(site.kiosk.database).add_token('test', 'administrator')}"}
    return TestClient(build_app(WebConfig(), site.kiosk.folder, None), "http://localhost", headers=headers)


@pytest.mark.parametrize("door", ["all", "door0"])
def test_the_pages_the_csv_and_the_command_agree(site, api, capsys, door):
    wanted, records, page = {"door": door, "until": "2025-03-29"}, [], {"next": None}
    while page.get("more", True):
        page = api.get("/api/audit", params=wanted | {"limit": 25} | ({"page": page["next"]} if records else {})).json()
        records += page["records"]
    saved = api.get("/api/audit.csv", params=wanted).content.decode("utf-8-sig")
    rows = [(row["door"], int(row["number"]), row["time"], row["zone"]) for row in csv.DictReader(io.StringIO(saved))]
    assert rows == [(own["door"], own["number"], own["local_time"], page["zone"]) for own in reversed(records)]
    assert rows[0][2:] == ("2025-03-28T00:00:00.000+01:00", ZONE.key) and "'=Bo" in saved and len(rows) > 60
    main(["audit", "--home", str(site.kiosk.folder), "--format", "csv", "--door", door, "--until", "2025-03-29"])
    assert capsys.readouterr().out == saved


def test_with_no_door_a_program_gets_this_devices_own_log_as_ever(site, api):
    newest, earlier = api.get("/api/audit?limit=2").json()["records"]
    assert {newest["door"], earlier["door"]} == {"kiosk0"} and newest["time"].endswith("+00:00")
    assert api.get(f"/api/audit?limit=1&before={newest['number']}").json()["records"] == [earlier]
    last = api.get("/api/events").json()["last"]
    AuditLog(site.kiosk.database).append("exit")
    assert [own["event"] for own in api.get(f"/api/events?after={last}").json()["records"]] == ["exit"]


def test_a_bad_filter_says_what_to_give(api):
    for wanted, advice in {
        "door=pharmacy": "'door0', 'door1', 'kiosk0'",
        "hours=night": "22:00-06:00",
        "person=nobody": "a part of a name",
        "event=alarms": "did you mean alarm?",
        "page=7": "gave as next",
        "door=all&before=7": "next as page",
    }.items():
        assert advice in api.get(f"/api/audit?{wanted}").json()["error"]


def test_entries_follow_a_merge_and_outlive_an_erasure_without_a_name(site):
    kiosk = site.kiosk
    ann, zoe = (kiosk.people.named(name).id for name in NAMES[:2])
    Merges(kiosk.database).put(zoe, ann)
    entries = [own for own in site.truth if "Lee" in own[2] and own[3] == "granted"]
    assert search.past_entries(kiosk.database, ann) == len(entries)
    assert [own[2] for own in decisions(kiosk, person="Ann Lee", decision="granted")] == ["Ann Lee"] * len(entries)
    AuditLog(kiosk.database).change("edited", person=ann, changed={"name": ["Ann Lee", "Ann Ng"], "card": [None, "9"]})
    kiosk.people.remove("Ann Lee")
    left = found(kiosk, door="all", person=ann)
    assert len(left) > len(entries) and not re.search("Ann|E-17", str(left)) and ann.encode() not in _logs(kiosk)
    assert "name changed; card set" in left[-2]["text"]


def _logs(device):
    return repr([raw(device.folder, f"SELECT * FROM {name}") for name in ("log_copies", "audit_index")]).encode()


def test_changes_are_told_in_words(home):
    device = Device(home)
    device.site.set_rules(rules(ZONE.key, staff="always"))
    device.enrol("Ann")
    for changes in ({"suspended": True}, {"suspended": False}, {"groups": ["staff"], "valid_until": "2031-05-01"}):
        device.site.set_access("Ann", changes)
    suspension, resumption, edit = found(device, event="edited")
    assert (suspension["label"], resumption["label"]) == ("Suspended", "Resumed")
    assert edit["text"].startswith("groups: default → staff; last day: none → 2031-05-01; by ")
    assert found(device, event="resumed") == [resumption]


def test_the_filter_has_every_event_that_the_source_writes():
    files = [file for package in (edgeiris, edgeiris_device) for file in Path(package.__file__).parent.rglob("*.py")]
    writing = r'(?:\.changes?|Event|[aA]udit\S*\.append)\(\s*"(\w+)"|(?:append_record|_changing)\([\w.]+, "(\w+)"'
    written = {"".join(event) for file in files for event in re.findall(writing, file.read_text())}
    assert len(written) > 40 and not written - LABELS.keys()
