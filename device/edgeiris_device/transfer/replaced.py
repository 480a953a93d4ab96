"""The gallery that a restore or a rollback replaces, as far as it can be read."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path

from edgeiris.errors import GalleryError
from edgeiris.storage import people
from edgeiris.storage.audit import DAMAGED, AuditLog, Record
from edgeiris.storage.crops import Crops
from edgeiris.storage.database import Database, has_had_gallery
from edgeiris.storage.erasures import Erasures
from edgeiris.storage.fleet.changes import Changes
from edgeiris.storage.fleet.local_changes import LocalChanges, Pending
from edgeiris.storage.people import People, Person
from edgeiris.storage.settings import Setting
from edgeiris.storage.twins import Twin, Twins
from edgeiris_device.access.accounts import Accounts, Holder
from edgeiris_device.access.rules import Access, Rules
from edgeiris_device.access.site import Site
from edgeiris_device.fleet.trust.identity import FleetError
from edgeiris_device.fleet.trust.member import Member

# Renewed by a restore that may have lost changes. A gallery that shares it with a backup has seen all that is in that.
LINEAGE = Setting[str]("lineage", "")


class Replaced:
    """It is only read. Whatever cannot be is named in `unread`, and counts as the stricter of what it may have been."""

    def __init__(self, database: Database) -> None:
        self.root = database.vault.root
        self.unread = ["its latest changes, which were lost"] * database.lost_changes
        self.database = database
        site = Site(database)
        self.understood = False
        with self._reading("its format"):
            self.understood = database.is_understood()
        self.unread += ["all that its later format holds"] * (not self.understood)
        self.restored: float | None = None
        with self._reading("whether it was waiting to sync"):
            self.restored = site.restored()
        self.lineage: str | None = None
        with self._reading("which backups it follows from"):
            self.lineage = database.setting(LINEAGE)
        self.people: dict[str, Person] = {}
        with self._reading("the people"):
            self.people = {person.id: _legible(person) for person in People(database).all()}
        self.erasures: list[tuple[str, str | None]] = []
        self.former_names: list[bytes] = []
        self.twins: list[Twin] = []
        with self._reading("who was erased"):
            self.erasures, self.former_names = Erasures(database).all(), Erasures(database).former_names()
            self.twins = Twins(database).pairs()
        self.rules: Rules | None = None
        with self._reading("the rules"):
            self.rules = site.rules() if site.has_rules() else None
        self.lockdowns = {"device": True, "site": False}
        with self._reading("whether it was in lockdown"):
            self.lockdowns = site.lockdowns()
        self.accounts: list[Holder] | None = None
        with self._reading("the accounts"):
            self.accounts = Accounts(database).all()
        self.tokens: list[Holder] = []
        with self._reading("the tokens"):
            self.tokens = Accounts(database).tokens()
        self.member: Member | None = None
        self.unsent: dict[str, Pending] = {}  # the changes that are in no record, by subject
        with self._reading("its place in the fleet"):
            if site.fleet_role():
                self.unsent = LocalChanges(database).all()
                self.member = Member.load(database)

    def pictures(self, person_id: str) -> dict[bytes, str]:
        """Each with its side."""
        crops = Crops(self.database)
        with self._reading("an eye's images"):
            return {crops.picture(entry): entry.side for entry in crops.of(person_id)}
        return {}

    def last_number(self) -> int | None:
        """Of any audit record that it ever wrote."""
        with self._reading("the audit log"):
            reached = self.database.witness.read()
            return max(AuditLog(self.database).last(), reached.record if reached else 0)
        return None

    def audit_records(self, beyond: int) -> Iterator[Record]:
        with self._reading("the audit log"):
            for record in AuditLog(self.database).records(beyond=beyond, show_damaged=True):
                if record["event"] == DAMAGED:
                    self.note_unread("some audit records")
                else:
                    yield record

    def has_lost_records(self, beyond: int) -> bool:
        with self._reading("the audit log"):
            return any(last > beyond for _, last in AuditLog(self.database).lost())
        return True

    def change_records(self) -> Iterator[bytes]:
        """Whatever shuts somebody out comes first."""
        changes = Changes(self.database)
        with self._reading("the fleet's records"):
            for listed in sorted(changes.after(0), key=lambda listed: listed.kind == "enrol"):
                if (wire := changes.wire(listed.id)) is not None:
                    yield wire

    def note_unread(self, what: str) -> None:
        self.unread += [what] * (what not in self.unread)

    @contextmanager
    def _reading(self, what: str) -> Iterator[None]:
        try:
            yield
        except (GalleryError, FleetError, ValueError, TypeError, LookupError):  # a later release's may have any shape
            self.note_unread(what)


def open_replaced(folder: Path, key_file: Path | None, opened: ExitStack) -> tuple[Replaced | None, str | None]:
    """The gallery that is here, or why it does not open. Neither, on a blank device."""
    if not has_had_gallery(folder):
        return None, None
    try:
        database = Database(folder, key_file, create=False, salvaging=True, any_format=True)
        return Replaced(opened.enter_context(closing(database))), None
    except GalleryError as error:
        return None, str(error).split("; ")[0]


def _legible(person: Person) -> Person:
    """Limits that this release cannot read count as damaged."""
    try:
        Access.of(person.details)
    except (ValueError, TypeError):
        return replace(person, details={people.DAMAGED: True, "suspended": True})
    return person
