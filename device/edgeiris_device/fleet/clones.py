"""Notice that a paired device's disk was copied.

That is a fault which bars nobody. Neither copy can know that it is the original, and each goes on hearing revocations.
"""

import math
import os
import time

from edgeiris.storage.database import Database
from edgeiris_device.access.site import HARDWARE, Site
from edgeiris_device.fleet.trust import hardware
from edgeiris_device.fleet.trust.hardware import Hardware
from edgeiris_device.fleet.trust.roster import Roster
from edgeiris_device.health import Health

CLONE = "clone"  # the fault of a device that is one, or has one
_MARK = b"mark "
_REMEMBERED_SECONDS = 90.0  # two devices with one login push each other off the broker every 10 s or so
_HARDWARE_SECONDS = 2.0
_MOVED = (
    "this disk was paired on other hardware; on a copy, run edgeiris fleet reset, "
    "and if the disk was moved, edgeiris fleet vouch"
)
_SHARED = "another device uses this one's identity at the broker; run edgeiris fleet reset on the copy"


def note_hardware(database: Database) -> bool:
    """False, with nothing noted, if the disk was paired on other hardware."""
    if Site(database).restored():  # it may be on a spare, which is noted once it has caught up
        return True
    now = hardware.read()
    serial, *addresses = database.setting(HARDWARE) or [""]
    if (noted := Hardware(serial, frozenset(addresses))).differs(now):
        return False
    if (both := Hardware(serial or now.serial, noted.addresses | now.addresses)) != noted:  # a driver may load late
        database.set_setting(HARDWARE, [both.serial, *sorted(both.addresses)])
    return True


class CloneWatch:
    """Each connection leaves a mark on the broker. To find others' marks between one's own is to have a clone."""

    def __init__(self) -> None:
        self._own_marks = _MARK + os.urandom(8).hex().encode()
        self._has_marked = False  # until then, the mark that is found is from before this daemon started
        self._foreign_marks: dict[bytes, float] = {}  # when each was first heard
        self._reported: dict[str, float] = {}  # on a kiosk: when each device last reported the fault
        self._moved = False
        self._compared_at = -math.inf

    def new_mark(self) -> bytes:
        return self._own_marks + os.urandom(4).hex().encode()

    def hear_mark(self, payload: bytes) -> None:
        if payload.startswith(self._own_marks):
            self._has_marked = True
        elif self._has_marked and payload.startswith(_MARK):
            self._foreign_marks.setdefault(payload[:64], time.monotonic())

    def hear_report(self, device: str) -> None:
        self._reported[device] = time.monotonic()

    def health(self, database: Database, roster: Roster) -> Health:
        now = time.monotonic()
        if now - self._compared_at > _HARDWARE_SECONDS:
            self._compared_at = now
            self._moved = not note_hardware(database)
        self._foreign_marks = {mark: at for mark, at in self._foreign_marks.items() if now - at < _REMEMBERED_SECONDS}
        shared = len(self._foreign_marks) > 1  # a broker that has crashed may bring back one old mark
        recent = [device for device, at in self._reported.items() if now - at < _REMEMBERED_SECONDS]
        names = ", ".join(sorted(repr(roster.devices[device].name) for device in recent if device in roster.devices))
        others = f"the disk of {names} was copied or moved; run edgeiris fleet reset on the copy, or distrust it"
        return Health.of(CLONE, _MOVED if self._moved else shared and _SHARED) | Health.of("clones", names and others)
