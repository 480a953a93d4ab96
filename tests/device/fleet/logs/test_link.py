"""Logs through a real Mosquitto."""

from contextlib import closing

import pytest

from edgeiris_device.fleet.logs import link
from tests.device.fleet.logs.carrying import tags, visits
from tests.device.fleet.paired import make_site
from tests.device.fleet.rig import MOSQUITTO, Fleet, eventually


@pytest.fixture
def fleet(tmp_path):
    if not MOSQUITTO:
        pytest.skip("needs Mosquitto")
    with closing(Fleet(make_site(tmp_path, kiosks=2), tmp_path)) as fleet:
        yield fleet


def copied(kiosk):
    return kiosk.database.sql.value("SELECT count(*) FROM log_copies") and tags(kiosk, "all")


def test_each_kiosk_gets_each_record_once_through_outages_and_the_broker_keeps_none(fleet):
    first, second, door = fleet.site.all
    fleet.start_broker()
    visits(door, 600, "early")
    for device in (door, first):
        fleet.start_thread(device)
    assert eventually(lambda: copied(first) == tags(door))
    fleet.stop_broker(forget=True)
    visits(door, 5, "offline")
    fleet.start_broker()
    fleet.start_thread(second)
    visits(door, 5, "live")
    assert eventually(lambda: copied(first) == copied(second) == tags(door))
    visits(first, 1, "desk")
    assert eventually(lambda: "desk 0" in copied(second))
    fleet.threads.pop(first).close()
    kept = fleet.client(first, "edgeiris/#").heard
    assert kept and not [topic for topic, _ in kept if "/log" in topic or "/receipt" in topic]


def test_an_older_access_list_is_a_fault_that_names_the_command(fleet, monkeypatch):
    monkeypatch.setattr(link, "_RETRY_SECONDS", 0.2)
    kiosk, _, door = fleet.site.all
    lines = (access := fleet.folder / "access.acl").read_text().splitlines()
    access.write_text("".join(f"{line}\n" for line in lines if "/from/" not in line and "/to/" not in line))
    fleet.start_broker()
    visits(door, 3)
    threads = [fleet.start_thread(device) for device in (door, kiosk)]
    assert eventually(lambda: all("edgeiris fleet broker" in str(sync.status().faults) for sync in threads))
    fleet.configure_broker()
    fleet.broker.reload()
    assert eventually(lambda: copied(kiosk) == tags(door))
    assert eventually(lambda: not any("logs" in sync.status().faults for sync in threads))
