"""A real gallery, ledger and policy, with a stand-in for the recognizer: a picture is a PNG header and a number."""

import shutil
import struct
from contextlib import contextmanager
from unittest import mock

from edgeiris.bundle.home import Home
from edgeiris.matching.fusion import Evidence
from edgeiris.storage.connection import Connection
from edgeiris.storage.crops import Crops
from edgeiris.storage.database import Database
from edgeiris.storage.people import People
from edgeiris.storage.twins import Twin, Twins
from edgeiris_device.access.clock import Reading
from edgeiris_device.access.site import Site
from edgeiris_device.decision.attempt import Verdict
from edgeiris_device.decision.policy import Circumstances, judge
from edgeiris_device.fleet.replication.ledger import Ledger
from edgeiris_device.transfer.restore import restore
from tests.device.fleet.stateful.model import Knowledge

HEADER = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", 1, 1)


class Crash(BaseException):
    """The process ends here: whatever transaction is open is rolled back."""


@contextmanager
def crashing_after(statements):
    execute, left = Connection.execute, iter(range(statements))

    def until_the_crash(*arguments):
        if next(left, None) is None:
            raise Crash
        return execute(*arguments)

    with mock.patch.object(Connection, "execute", until_the_crash):
        yield


def picture(eye, number):
    return HEADER + f"{eye} {number}".encode()


class Terminal:
    def __init__(self, folder):
        self.folder, self.knowledge, self.backups = folder, Knowledge(), []
        self.cache = self
        self.open()

    def open(self):
        self.database = Database(self.folder)
        self.people, self.site, self.crops = People(self.database), Site(self.database), Crops(self.database)
        self.ledger = Ledger(self.database, lambda: self)

    def restart(self):
        self.database.close()
        self.open()

    def restore(self, backup, recovery_key, wiped):
        self.database.close()
        try:
            if wiped:
                shutil.rmtree(self.folder)
            restore(backup, recovery_key, Home(self.folder), None, replace=True)
        finally:
            self.open()
        for copy in self.folder.glob("before-restore-*"):
            shutil.rmtree(copy)

    def images(self):
        """Each enrolled image, with its eye and the number of the act that enrolled it."""
        for person in self.people.all():
            for entry in self.crops.of(person.id):
                eye, number = self.crops.picture(entry).removeprefix(HEADER).decode().split()
                yield entry, eye, int(number)

    def admits(self, entry, rivals, groups, time):
        verdict = Verdict(None, 1, Evidence(50.0, entry.person_id, entry.side), 9.0, rivals)
        people = {key: self.people.with_id(key) for key in verdict.recognised}
        site = self.site
        now = Circumstances(
            people, site.rules(), site.lockdown(), groups, False, Reading(time), restored=site.restored()
        )
        return judge(verdict, now)[1] is None

    # The ledger's finder and its cache.

    def make(self, pictures):
        return list(pictures)

    def put(self, entry, template):
        pass

    def search(self, entries, probes=None):
        images = list(self.images())
        for one, eye, _ in images:
            for other, other_eye, _ in images:
                if one in entries and eye == other_eye and one.person_id != other.person_id:
                    Twins(self.database).add(Twin(one.person_id, one.side, other.person_id, other.side))
