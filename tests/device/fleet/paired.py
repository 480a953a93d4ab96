"""Paired kiosks and doors, as galleries in folders. The benchmark shares this."""

from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np

from edgeiris.matching.fusion import Evidence
from edgeiris.pipeline.geometry import crop
from edgeiris.storage.crops import Crops
from edgeiris.storage.database import Database
from edgeiris.storage.people import People
from edgeiris.synthetic import Capture, draw
from edgeiris_device.access.clock import Reading
from edgeiris_device.access.rules import Rules
from edgeiris_device.access.site import Site
from edgeiris_device.decision.attempt import Verdict
from edgeiris_device.decision.policy import Circumstances, judge
from edgeiris_device.fleet import pairing
from edgeiris_device.fleet.replication.ledger import Ledger
from edgeiris_device.fleet.transport import sync_file
from edgeiris_device.fleet.trust import envelope
from edgeiris_device.fleet.trust.member import own_identity

_NOISE = np.random.default_rng(0)


def small_eye(number):
    return crop(*draw(number, Capture(size=(128, 112), centre=(64.0, 56.0), radius=45.0)), 1.2)[0]


def rules(zone="UTC", **hours):
    return Rules(timezone=zone, groups={name: {"hours": own} for name, own in hours.items()})


class Device:
    def __init__(self, folder):
        self.folder, self.database = folder, Database(folder)
        self.people, self.site = People(self.database), Site(self.database)
        self._ledger = None

    @property
    def ledger(self):
        if not self._ledger or self._ledger.member.identity != own_identity(self.database):
            self._ledger = Ledger(self.database)
        return self._ledger

    def refusal(self, name, groups=None, at=1.8e9):
        """What the policy says once their eye is recognised."""
        person, site = self.people.named(name), self.site
        now = Circumstances({person.id: person}, site.rules(), site.lockdown(), groups, False, Reading(at))
        verdict = Verdict(None, 1, Evidence(50.0, person.id, min(person.eyes)), 9.0)
        return judge(verdict, replace(now, restored=bool(site.restored())))[1]

    def enrol(self, name, side="left", image=None, **details):
        """With no image, a scrap of noise stands for the eye."""
        if image is None:
            image = _NOISE.integers(256, size=(4, 4))
        with self.database.writing():
            person = self.people.find(name) or self.people.add(name)
            Crops(self.database).add(person.id, side, cv2.imencode(".png", image.astype(np.uint8))[1].tobytes())
            if details:
                self.site.set_access(name, details)

    def records(self, trusted=False):
        (ledger := self.ledger).collect_all()
        wires = [ledger.wire(listed.id) for listed in ledger.listing() if not listed.erased]
        return [wire for wire in wires if not (trusted and envelope.is_void(ledger.member, wire))]

    def take(self, wires):
        return sum(self.ledger.receive([self.ledger.check(wire)]) for wire in wires)

    def stick_to(self, *others):
        sync_file.export(self.ledger, file := self.folder / "stick")
        for other in others:
            sync_file.take_in(other.ledger, file)

    def names(self):
        return [person.name for person in self.people.all()]

    def state(self):
        crops = Crops(self.database)
        people = {
            (person.id, person.name): (
                {key: value for key, value in person.details.items() if value},
                sorted((entry.side, crops.picture(entry)) for entry in crops.of(person.id)),
            )
            for person in self.people.all()
        }
        return people, self.site.rules(), self.site.lockdown()


def make_site(folder, kiosks=1, doors=1, prepare=lambda device: None):
    authority = folder / "authority"
    names = [f"kiosk{n}" for n in range(kiosks)] + [f"door{n}" for n in range(doors)]
    devices = [Device(folder / name) for name in names]
    for device in devices:
        prepare(device)
    code = pairing.found(devices[0].database, authority, names[0])
    first = devices[0].ledger
    for device in devices[1:]:
        request = pairing.request(device.database, device.folder.name)
        (folder / "request").write_text(request.model_dump_json())
        pairing.admit(
            first,
            authority,
            folder / "request",
            device.folder.name.rstrip("0123456789"),
            pairing.short_id(request.public),
        )
    for device in devices[1:]:
        pairing.join(device.database, first.member.signed_roster, code)
    return SimpleNamespace(authority=authority, code=code, kiosks=devices[:kiosks], doors=devices[kiosks:], all=devices)
