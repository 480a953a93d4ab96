import json
import os
import random
import socket
import ssl
import time
from contextlib import closing

import pytest

from edgeiris_device.access.site import RESTORED
from edgeiris_device.daemon.control import ask
from edgeiris_device.fleet import pairing
from edgeiris_device.fleet.transport.broker import CHANGES, EVENTS, EYES, HEALTH, NOTICE
from edgeiris_device.fleet.trust import envelope
from tests.device.fleet.paired import make_site, small_eye
from tests.device.fleet.rig import MOSQUITTO, Fleet, eventually

pytestmark = pytest.mark.skipif(not MOSQUITTO, reason="needs Mosquitto")


def post(courier, kiosk, wires):
    for wire in wires:
        large, name = kiosk.ledger.check(wire).pictures, envelope.id_of(wire)
        sent = courier.publish(f"{CHANGES}/{name}", NOTICE if large else wire, 1, True)
        sent = courier.publish(f"{EYES}/{name}", wire, 1, True) if large else sent
    sent.wait_for_publish(60)


@pytest.mark.slow
def test_doors_converge_through_a_restart_and_reordering(tmp_path):
    size, people, edited = (20, 1000, 50) if "EDGEIRIS_FULL_SIZE" in os.environ else (5, 200, 20)
    site = make_site(tmp_path, kiosks=2, doors=size)
    (first, second), doors, eyes = site.kiosks, site.doors, [small_eye(number) for number in range(20)]
    with closing(Fleet(site, tmp_path)) as fleet:
        fleet.start_broker()
        fleet.start(*doors[:-1])  # the last is switched off
        for number in range(people):
            site.kiosks[number % 2].enrol(f"person {number}", image=eyes[number % 20])
        first.enrol("erased", image=small_eye(len(eyes)))
        wires = first.records()
        for number in range(0, 2 * edited, 2):
            for changes in ({"suspended": True}, {"suspended": False, "card": f"26:1:{number}"})[: 1 + number % 4 // 2]:
                first.site.set_access(f"person {number}", changes)
                first.ledger.collect_all()
        wires += first.records()
        first.people.remove("erased")
        wires += first.records()

        # The first kiosk's records arrive shuffled and repeated, the erased among them.
        assert eventually(lambda: fleet.synced(*doors[:-1]), 120)
        post(fleet.client(first), first, random.Random(0).sample(wires, len(wires)))
        assert eventually(lambda: any(door.people.count() > people // 10 for door in doors), 120)
        fleet.stop_broker(forget=True)
        assert eventually(lambda: not any(fleet.status(door).fleet.connected for door in doors[:-1]))
        # The broker went in mid-transfer: some door has got part of the first kiosk's people, and can get no more.
        assert any(0 < len(set(door.names()) & set(first.names())) < people // 2 for door in doors[:-1])
        fleet.start(first, second)
        fleet.start_broker()
        fleet.start(doors[-1])

        assert eventually(lambda: all(each.people.count() == people for each in site.all), 400)
        assert eventually(lambda: fleet.synced(*site.all))
        state = first.state()
        assert sum(bool(details.get("suspended")) for details, _ in state[0].values()) == edited // 2
        assert all(each.state() == state for each in site.all)
        assert eventually(lambda: all(fleet.status(door).templates == people for door in doors))
        second.site.set_access(last := f"person {people - 1}", {"suspended": True})
        assert eventually(lambda: all(door.site.access(last).suspended for door in doors))


def test_the_broker_sees_no_name_forgets_the_erased_and_holds_each_device_to_its_topics(tmp_path):
    site = make_site(tmp_path, kiosks=2, doors=3)
    (kiosk, stolen), (door, spy, other) = site.kiosks, site.doors
    with closing(Fleet(site, tmp_path)) as fleet:
        fleet.start_broker()
        everything, monitor = fleet.client(spy, "#"), fleet.client(topic="#")
        kiosk.enrol("Wilhelmina", image=small_eye(1), card="26:123:45678")
        (enrolment,) = kiosk.records()
        fleet.start(kiosk, door)
        assert eventually(lambda: door.names() == ["Wilhelmina"])
        number = ask(door.folder, "unlock", "web:Wilhelmina")["record"]
        topic = f"{EVENTS}/{door.ledger.member.id}"
        assert eventually(
            lambda: any(json.loads(said)["number"] == number for at, said in monitor.heard if at == topic)
        )
        assert {at.rpartition("/")[0] for at, _ in monitor.heard} == {EVENTS, HEALTH}
        assert eventually(lambda: fleet.status(kiosk).fleet.devices[door.ledger.member.id].online)
        assert enrolment in [said for _, said in everything.heard]
        assert not any(word in said for _, said in everything.heard + monitor.heard for word in (b"Wilhel", b"\x89PNG"))

        for forged in (f"{CHANGES}/{envelope.id_of(enrolment)}", topic):
            sent = (forger := fleet.client(other)).publish(forged, b"forged", 1, True)
            assert eventually(lambda sent=sent, forger=forger: not forger.is_connected() or sent.is_published())
        assert b"forged" not in [said for _, said in fleet.client(stolen, "#").heard + monitor.heard]
        context = ssl.create_default_context(cafile=fleet.folder / "site.crt")
        with pytest.raises(OSError), socket.create_connection(("127.0.0.1", fleet.port), 20) as link:
            context.wrap_socket(link, server_hostname="127.0.0.1").recv(1)  # it has no certificate

        kiosk.people.remove("Wilhelmina")
        assert eventually(lambda: not door.names() and (f"{EYES}/{envelope.id_of(enrolment)}", b"") in everything.heard)
        pairing.distrust(kiosk.ledger, site.authority, "kiosk1", 0, undo=False)
        assert eventually(lambda: door.ledger.member.roster.distrusted)
        fleet.stop_broker()
        assert enrolment[50:90] not in (fleet.folder / "mosquitto.db").read_bytes()
        fleet.configure_broker()
        fleet.start_broker()
        assert not fleet.client(stolen, "#").heard and fleet.client(spy, "#").heard
        kiosk.enrol("under the new key", image=small_eye(2))
        assert eventually(lambda: door.names() == ["under the new key"])


@pytest.mark.slow
def test_a_door_works_without_the_broker_raises_a_fault_and_reports_what_it_missed(tmp_path):
    site = make_site(tmp_path)
    with closing(Fleet(site, tmp_path)) as fleet:
        fleet.start(door := site.doors[0], more="out_of_touch_hours = 0.001")
        assert eventually(lambda: "out of touch" in fleet.status(door).faults.get("fleet", ""))
        ask(door.folder, "unlock", "test")
        assert eventually(lambda: fleet.relays[door].openings)
        fleet.stop(door)
        fleet.start_broker()
        monitor = fleet.client(topic="#")
        fleet.start(door, more="out_of_touch_hours = 0.001")
        assert eventually(lambda: fleet.synced(door) and "fleet" not in fleet.status(door).faults)
        assert eventually(lambda: any(json.loads(said).get("event") == "unlocked" for _, said in monitor.heard))
        fleet.stop(door)
        assert eventually(lambda: json.loads(monitor.heard[-1][1]) == {"online": False})


def test_a_restored_door_waits_for_a_broker_that_holds_the_sites_records(tmp_path):
    site = make_site(tmp_path)
    kiosk, door = site.all
    kiosk.enrol("ann"), kiosk.stick_to(door)
    kiosk.site.set_access("ann", {"suspended": True})
    door.database.set_setting(RESTORED, time.time())
    with closing(Fleet(site, tmp_path)) as fleet:
        fleet.start_broker()
        sync = fleet.start_thread(door)
        assert eventually(lambda: sync.status().up_to_date and "fleet vouch" in sync.health().faults.get("fleet", ""))
        assert door.refusal("ann") == "restored"
        fleet.start_thread(kiosk)
        assert eventually(lambda: not door.site.restored()) and door.refusal("ann") == "suspended"
