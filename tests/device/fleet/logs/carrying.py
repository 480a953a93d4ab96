"""Carry logs between devices in this process, and read them."""

import shutil

from edgeiris.storage.audit import AuditLog
from edgeiris_device.fleet.logs.messages import Batch, Receipt, opened, sealed
from edgeiris_device.fleet.logs.receiving import receipt_for, take_batch
from edgeiris_device.fleet.logs.search import Filters, search
from edgeiris_device.fleet.logs.sending import answer
from edgeiris_device.fleet.logs.telling import Teller
from tests.device.fleet.paired import Device


def by_receipts(door, kiosk):
    """As over the broker, until the door has nothing more."""
    sender, desk = door.ledger.member, kiosk.ledger.member
    for _ in range(100):
        _, receipt = opened(sender, Receipt, sealed(desk, receipt_for(kiosk.database, sender.id)))
        if not (batch := answer(door.database, sender, receipt)):
            return
        assert take_batch(kiosk.database, *opened(desk, Batch, sealed(sender, batch)), receipt)
    raise AssertionError("they never agree")


def by_stick(door, kiosk):
    door.stick_to(kiosk)


def visits(device, count, tag="visit", at=None):
    with device.database.writing():
        for number in range(count):
            AuditLog(device.database).append("decision", at and at + number, decision="denied", tag=f"{tag} {number}")


def found(device, **filters):
    return list(Teller(device.database).each(search(device.database, Filters(**filters))))


def tags(device, door=None):
    return [own["tag"] for own in found(device, door=door) if "tag" in own]


def notes(kiosk, door):
    return [own for own in found(kiosk, door=door) if own["number"] is None]


def snapshot(device, name="snapshot"):
    """A copy of its whole disk."""
    (folder := device.folder.with_name(name)).mkdir()
    device.database.copy_to(folder / "gallery.db")
    for file in ("gallery.key", "gallery.witness"):
        shutil.copy(device.folder / file, folder)
    return Device(folder)
