"""Copied disks, moved disks, and a new identity."""

import shutil
from contextlib import closing

import pytest

from edgeiris.storage.database import Database
from edgeiris_device.fleet import clones, pairing
from edgeiris_device.fleet.clones import note_hardware
from edgeiris_device.fleet.trust import hardware
from tests.device.fleet.paired import Device, make_site, rules
from tests.device.fleet.rig import MOSQUITTO, Fleet, eventually

A, B = "00:04:4b:00:00:0a", "00:04:4b:00:00:0b"


@pytest.fixture
def board(tmp_path, monkeypatch):
    """Lays out /sys as Linux does. A port is its bus, its address, and how that was assigned."""
    monkeypatch.setattr(hardware, "SYS", root := tmp_path / "sys")

    def board(serial=None, *ports):
        shutil.rmtree(root, ignore_errors=True)
        (root / "class/net").mkdir(parents=True)
        if serial:
            (base := root / "firmware/devicetree/base").mkdir(parents=True)
            (base / "serial-number").write_text(f"{serial}\0")
        for number, (bus, address, assigned) in enumerate(ports):
            (port := root / "devices" / bus / f"net/eth{number}").mkdir(parents=True)
            (port / "address").write_text(f"{address}\n")
            (port / "addr_assign_type").write_text(f"{assigned}\n")
            if bus != "virtual":
                (port / "device").symlink_to("../..")
            (root / "class/net" / port.name).symlink_to(port)

    return board


def copy_of(device, folder):
    device.database.scrub()
    return Device(shutil.copytree(device.folder, folder))


@pytest.mark.parametrize(
    ("before", "after", "same"),
    [
        (["1001"], ["1002"], False),
        ([None, ("pci", A, 0)], [None, ("pci", B, 0)], False),
        (["0000", ("pci", A, 0)], ["0000", ("pci", B, 0)], False),
        (["1001", ("pci", A, 0)], ["1001", ("pci", B, 0)], True),
        ([None, ("pci", A, 0)], [None, ("pci", B, 0), ("sdio", A, 0)], True),
        ([None, ("pci", A, 0)], [None], True),
        ([None, ("xhci/usb2/2-1", A, 0)], [None, ("xhci/usb2/2-1", B, 0)], True),
        ([None, ("virtual", A, 0)], [None, ("virtual", B, 0)], True),
        ([None, ("pci", A, 1)], [None, ("pci", B, 1)], True),
        ([None, ("pci", "02:11:22:33:44:55", 0)], [None, ("pci", "06:11:22:33:44:66", 0)], True),
    ],
)
def test_only_what_cannot_change_on_one_board_tells_boards_apart(board, before, after, same):
    board(*before)
    first = hardware.read()
    board(*after)
    assert first.differs(hardware.read()) != same


def test_a_moved_disk_goes_on_admitting_and_a_restore_onto_a_spare_raises_nothing(board, run, tmp_path):
    board("1001")
    kiosk, door = make_site(tmp_path).all
    kiosk.enrol("ann"), kiosk.stick_to(door)
    run(door, "recovery-key", key := tmp_path / "key")
    run(door, "backup", backup := tmp_path / "backup")

    def health(device):
        return clones.CloneWatch().health(device.database, device.ledger.member.roster)

    board("1002")
    kiosk.stick_to(door)
    assert "other hardware" in health(door).faults["clone"] and not health(door).barring
    assert door.refusal("ann") is None
    assert run(door, "fleet", "vouch") == [{"vouched": True}] and not health(door).faults

    board("1003")
    spare = Device(tmp_path / "spare")
    spare.database.close()
    run(spare, "restore", backup, "--recovery-key", key)
    spare = Device(spare.folder)
    assert not health(spare).faults
    kiosk.stick_to(spare)
    assert not health(spare).faults and spare.refusal("ann") is None
    board("1004")
    assert not note_hardware(spare.database)


@pytest.mark.skipif(not MOSQUITTO, reason="needs Mosquitto")
def test_two_devices_with_one_identity_show_on_both_and_at_the_kiosk_and_a_restart_does_not(run, tmp_path, monkeypatch):
    kiosk, door = (site := make_site(tmp_path)).all
    kiosk.enrol("ann"), kiosk.stick_to(door)
    clone = copy_of(door, tmp_path / "clone")
    with closing(Fleet(site, tmp_path)) as fleet:
        fleet.start_broker()
        fleet.start_thread(kiosk)
        for _ in range(3):
            fleet.start_thread(door)
            assert eventually(lambda: fleet.synced(door))
        fleet.stop_broker()
        assert eventually(lambda: not fleet.synced(door))
        fleet.start_broker()
        assert eventually(lambda: fleet.synced(door, kiosk))
        assert not fleet.status(door).faults and not fleet.status(kiosk).faults

        fleet.start_thread(clone)
        kiosk.site.set_access("ann", {"suspended": True})
        assert eventually(lambda: "'door0'" in fleet.status(kiosk).faults.get("clones", ""))
        assert eventually(lambda: all("clone" in fleet.status(each).faults for each in (door, clone)))
        assert eventually(lambda: door.refusal("ann") == clone.refusal("ann") == "suspended")

        run(clone, "fleet", "reset")
        monkeypatch.setattr(clones, "_REMEMBERED_SECONDS", 0.5)
        assert eventually(lambda: not any(fleet.status(each).faults for each in (kiosk, door, clone)))


def test_a_reset_door_holds_nothing_of_the_site_and_gives_no_access_back_unasked(run, tmp_path):
    kiosk, door = (site := make_site(tmp_path)).all
    kiosk.enrol("ann"), kiosk.enrol("bo"), kiosk.site.set_rules(rules(staff=[]))
    kiosk.site.set_lockdown(True, whole_site=True)
    kiosk.stick_to(door)
    door.site.set_access("ann", {"suspended": True})
    old, wires = door.ledger.member.id, door.records()
    with closing(Database(door.folder)) as database:
        database.copies.keep_before_upgrade()

    assert "only this device restricts 'ann'" in run(door, "fleet", "reset", code=2)
    assert door.ledger.member.id == old and door.site.access("ann").suspended
    (done,) = run(door, "fleet", "reset", "--discard")
    assert done["code"] != old and done["locked_down"] and door.site.lockdowns() == {"device": True, "site": False}
    assert not (door.names() or door.site.fleet_role() or door.site.has_rules() or door.database.copies.all())
    left = b"".join(file.read_bytes() for file in door.folder.rglob("gallery.db*"))
    assert not any(wire[50:90] in left for wire in wires)

    asking = pairing.request(door.database, "again")
    run(door, "fleet", "request", tmp_path / "request", "--name", asking.name)
    run(kiosk, "fleet", "admit", tmp_path / "request", "--code", done["code"], "--authority", site.authority)
    pairing.join(door.database, kiosk.ledger.member.signed_roster, site.code)
    kiosk.stick_to(door)
    assert door.names() == ["ann", "bo"]


def test_a_kiosk_is_reset_only_once_it_is_told_to_discard_its_people(run, tmp_path):
    (kiosk,) = make_site(tmp_path, doors=0).all
    kiosk.enrol("ann")
    assert "only copy" in run(kiosk, "fleet", "reset", code=2) and kiosk.names() == ["ann"]
    run(kiosk, "fleet", "reset", "--discard")
    assert not kiosk.names()
    kiosk.enrol("bo")
    run(kiosk, "fleet", "reset")
    run(kiosk, "fleet", "init", "--name", "anew", "--authority", tmp_path / "another")
    assert kiosk.names() == ["bo"] and len(kiosk.records()) == 1
