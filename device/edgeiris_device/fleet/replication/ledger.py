"""The change records that this device holds. Both the broker and the sync file go through it."""

import logging
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import TYPE_CHECKING, Any

from edgeiris.errors import EdgeIrisError
from edgeiris.storage.audit import AuditLog, acting_as
from edgeiris.storage.crops import Crops, Entry
from edgeiris.storage.database import Database
from edgeiris.storage.fleet.changes import Changes, Listed, Revision
from edgeiris.storage.fleet.local_changes import LocalChanges
from edgeiris.storage.fleet.schema import SITE
from edgeiris.storage.people import HELD, People, changed
from edgeiris.storage.settings import RULES, SITE_LOCKDOWN, Setting
from edgeiris_device.access.regrouping import rule_changes
from edgeiris_device.fleet.doors.edits import settle
from edgeiris_device.fleet.replication.change import Change, Record, unpack
from edgeiris_device.fleet.replication.merge import merged_into, rules_of
from edgeiris_device.fleet.replication.mirror import shared_fields
from edgeiris_device.fleet.replication.reconciler import Reconciler
from edgeiris_device.fleet.trust import envelope
from edgeiris_device.fleet.trust.identity import FleetError
from edgeiris_device.fleet.trust.member import Member
from edgeiris_device.fleet.trust.roster import read_roster

if TYPE_CHECKING:
    from edgeiris.gallery.twins import TwinFinder
    from edgeiris.pipeline.template import Template

_log = logging.getLogger(__name__)
CONTACT = Setting[float]("fleet-contact", 0.0)  # when this device was last known to be up to date
_URGENCY = {"revoke": 0, "erase": 1, "edit": 2, "enrol": 3}  # whatever shuts somebody out goes first
_EVENTS = {"enrol": "enrolled", "erase": "removed"}
_SUBJECTS_AT_ONCE = 20  # per transaction, so that the door never waits long to write


class Ledger:
    """`finder` brings a model. With it, arriving eyes get their templates before they are stored, so that the door's
    loop need not make them, and an eye that has two names is noticed.
    """

    def __init__(self, database: Database, finder: Callable[[], "TwinFinder"] | None = None) -> None:
        self.database = database
        self._finder = finder
        self._changes = Changes(database)
        self._local = LocalChanges(database)
        self._people = People(database)
        self._member = Member.load(database)
        self.reconciler = Reconciler(database, lambda: self.member)

    @property
    def member(self) -> Member:
        if self.revision().roster != self._member.roster.version:  # another process took up a roster
            self._member = Member.load(self.database)
        return self._member

    def require_kiosk(self) -> None:
        if self.member.role != "kiosk":
            raise FleetError("this device follows the site's kiosks; make the change on one")

    def revision(self) -> Revision:
        return self._changes.revision()

    def listing(self, after: int = 0) -> list[Listed]:
        """The records that came after the one of this number, the most urgent first."""
        return sorted(self._changes.after(after), key=lambda listed: _URGENCY[listed.kind])

    def holds(self, record_id: str) -> bool:
        """True of an erased record too, and false of one that was found damaged, which can then arrive again."""
        return self._changes.knows(record_id)

    def wire(self, record_id: str) -> bytes | None:
        """None if it is erased, unknown or damaged."""
        wire = self._changes.wire(record_id)
        if wire and envelope.id_of(wire) != record_id:
            with self.database.writing():
                self.reconciler.review(self._changes.mark_damaged(record_id))
            return None
        return wire or None

    def check(self, wire: bytes, carried: bool = False) -> Record:
        """Raises `FleetError` unless a trusted kiosk made this, or a kiosk did and a trusted device `carried` it."""
        member = self.member
        author = envelope.author_of(member, envelope.CHANGE, wire, void_too=carried)
        return Record(envelope.id_of(wire), author, *unpack(envelope.content_of(member, wire)), wire)

    def collect(self) -> bool:
        """Make records of some of what was changed on this kiosk. True if there was anything."""
        # Newest first, so that a revocation does not queue behind a bulk import.
        subjects = self._local.newest_subjects(_SUBJECTS_AT_ONCE)
        if not subjects or self.member.role != "kiosk":
            return False
        self.reconciler.record(subjects)
        return True

    def collect_all(self) -> None:
        while self.collect():
            pass

    def receive(self, records: Iterable[Record]) -> int:
        """Merge checked records, in any order and however often. Returns how many were new."""
        fresh = {record.id: record for record in records if not self.holds(record.id)}
        ordered = sorted(fresh.values(), key=lambda record: _URGENCY[record.change.kind])
        new = 0
        for kind, alike in groupby(ordered, lambda record: record.change.kind):
            waiting = list(alike)
            for start in range(0, len(waiting), _SUBJECTS_AT_ONCE):
                new += self._receive(waiting[start : start + _SUBJECTS_AT_ONCE])
            if kind == "erase":
                self.database.scrub()
        return new

    def take_roster(self, signed: bytes) -> bool:
        """False if it is not newer. What a distrusted kiosk did that the roster does not honour becomes void."""
        roster = read_roster(signed, self._member.site)
        if self.member.id in roster.distrusted:
            self.collect_all()  # so that its unsent changes become void with the rest
        for author in roster.distrusted.keys() - self.member.roster.distrusted.keys():
            going = {own.subject for own in self._changes.by(author) if own.id not in roster.honoured}
            self._find_twins_of(key for key, own in self._people.details_of(going).items() if own.get("suspended"))
        with self.database.writing():
            old = self.member
            if roster.version <= old.roster.version:
                return False
            if not old.roster.distrusted.keys() <= roster.distrusted.keys():
                raise FleetError("the roster trusts a device that was distrusted; it was made from an outdated copy")
            keys = tuple(dict.fromkeys([*old.site_keys, *roster.site_keys(old.identity)]))
            authors = roster.distrusted.keys() - old.roster.distrusted.keys()
            void = [own for author in authors for own in self._changes.by(author) if own.id not in roster.honoured]
            with self.reconciler.merging({record.subject for record in void}):
                replace(old, signed_roster=signed, site_keys=keys).save(self.database)
                self._changes.set_roster_version(roster.version)
                self._changes.forget(record.id for record in void if record.kind == "enrol")
            settle(self.database, self.member)
            AuditLog(self.database).change("roster", version=roster.version, undone=len(void))
        if void:
            self.database.scrub()
        return True

    def in_touch(self, at: float) -> None:
        """Note that this device was synced with the site at this time."""
        with self.database.writing():
            now = time.time()  # neither another device's clock nor an earlier error may put it in the future
            self.database.set_setting(CONTACT, min(now, max(at, self.database.setting(CONTACT))))

    def _receive(self, records: Sequence[Record]) -> int:
        """They are all of one kind."""
        roster = self.member.roster
        records = [own for own in records if not (own.pictures and roster.voids(own.author, own.id))]
        pictures = [picture for record in records for picture in record.pictures]
        cache = self._finder().cache if self._finder and pictures else None
        templates = dict(zip(pictures, cache.make(pictures), strict=True)) if cache else {}
        arrived: dict[Entry, Template | None] = {}

        def added(entry: Entry, picture: bytes) -> None:
            if cache and picture in templates:
                cache.put(entry, templates[picture])
                arrived[entry] = templates[picture]

        self._find_twins_of({record.change.subject for record in records if record.change.kind == "erase"})
        subjects, new = {record.change.subject for record in records}, []
        with self.database.writing():
            before, member = self._access_of(subjects), self.member
            with self.reconciler.merging(subjects, added):
                for record in sorted(records, key=lambda record: record.change.stamp):
                    void = member.roster.voids(record.author, record.id)
                    if void and record.pictures:
                        continue
                    if self.reconciler.insert(record.author, record.change, record.wire):
                        new.append(replace(record, void=void))
            self._audit_all(new, before, self._access_of(subjects))
        if self.reconciler.is_kiosk and arrived:  # a door has nobody to show them to, and looks only before an erasure
            self._find_twins(list(arrived), list(arrived.values()))
        return len(records)

    def _find_twins_of(self, subjects: Iterable[str]) -> None:
        self._find_twins([entry for subject in subjects for entry in Crops(self.database).of(subject)])

    def _find_twins(self, entries: Sequence[Entry], probes: "Sequence[Template | None] | None" = None) -> None:
        try:
            if self._finder and entries:
                self._finder().search(entries, probes)
        except EdgeIrisError as error:  # an erasure does not wait for a model that will not load
            _log.warning("eyes with two names cannot be looked for: %s", error)

    def _access_of(self, subjects: set[str]) -> dict[str, dict[str, Any]]:
        """What the records have made of each subject. A hold is this device's own, and is logged apart."""
        people = {key: details | {HELD: None} for key, details in self._people.details_of(subjects).items()}
        return people | ({SITE: shared_fields(self.database, SITE)} if SITE in subjects else {})

    def _audit_all(self, records: Sequence[Record], before: Mapping[str, Any], after: Mapping[str, Any]) -> None:
        """Where several records about a subject came together, the last is logged with what they changed."""
        telling = (own for own in records if own.change.subject != SITE or RULES.name in own.change.fields)
        last = {own.change.subject: own.id for own in telling}
        member = self.member
        for record in records:
            subject, difference = record.change.subject, {}
            if last.get(subject) == record.id and subject in before and subject in after:
                if subject == SITE:
                    difference = rule_changes(*(rules_of(own[SITE]) for own in (before, after)))
                else:
                    difference = changed(before[subject], after[subject])
            with acting_as(f"kiosk:{member.name_of(record.author)}"):
                self._audit(record.change, record.void, difference)

    def _audit(self, change: Change, void: bool, difference: dict[str, list[Any]]) -> None:
        audit = AuditLog(self.database)
        if not void and (kept := merged_into(change)):
            audit.change("merged", person=kept[0], other=change.subject)
        elif change.kind in ("enrol", "erase"):
            audit.change(_EVENTS[change.kind], person=change.subject, eye=change.eye)
        elif change.subject != SITE and not change.is_baseline:
            fields = sorted(change.fields) + ["suspended"] * (change.kind == "revoke" or "suspended" in difference)
            audit.change("edited", person=change.subject, fields=fields, changed=difference)
        if RULES.name in change.fields:
            audit.change("rules", changed=difference)
        if change.fields.get(SITE_LOCKDOWN.name):
            audit.change("lockdown", site=True)
        elif SITE_LOCKDOWN.name in change.fields and not void:
            audit.change("lockdown_lifted", site=True)
