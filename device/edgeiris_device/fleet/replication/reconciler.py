"""Keep the gallery and the change records in step, in both directions."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any
from zoneinfo import ZoneInfo

from edgeiris.errors import DamagedRecord
from edgeiris.storage.audit import AuditLog
from edgeiris.storage.crops import Crops
from edgeiris.storage.database import Database
from edgeiris.storage.fleet.changes import Changes, Held
from edgeiris.storage.fleet.local_changes import LocalChanges
from edgeiris.storage.fleet.namesakes import Namesakes
from edgeiris.storage.fleet.origins import Origins
from edgeiris.storage.fleet.schema import SITE
from edgeiris.storage.people import HELD, People
from edgeiris_device.access.site import Site
from edgeiris_device.fleet.replication import mirror, succession
from edgeiris_device.fleet.replication.change import SITE_FIELDS, Change, Record, made_from, pack, stand_in, unpack
from edgeiris_device.fleet.replication.days import to_wire
from edgeiris_device.fleet.replication.drafts import Draft, drafts
from edgeiris_device.fleet.replication.merge import State, merge
from edgeiris_device.fleet.trust import envelope
from edgeiris_device.fleet.trust.identity import FleetError
from edgeiris_device.fleet.trust.member import Member


class Reconciler:
    def __init__(self, database: Database, member: Callable[[], Member]) -> None:
        self._database = database
        self._member = member
        self._changes = Changes(database)
        self._local = LocalChanges(database)
        self._people = People(database)
        self.is_kiosk = Site(database).fleet_role() == "kiosk"  # also while it is distrusted

    def state(self, subject: str) -> State:
        return merge(self.records(subject), self._zone())

    def records(self, subject: str) -> list[Record]:
        member = self._member()
        held = self._changes.about(subject)
        return [self._opened(member, subject, held, at) for at in range(len(held))]

    def record(self, subjects: set[str]) -> None:
        """Make records of the local changes to these subjects, and of any merge that is up for review."""
        with self._changes.merging():
            for subject in subjects:
                self._record_local_changes(subject, reviews_too=True)
            self._show_all(subjects)

    def record_merge(self, gone_id: str, kept_id: str) -> None:
        """Erase one id in favour of the other. The caller then gives that one the merged access, and records it."""
        with self._changes.merging():
            seen = [held.id for held in self._changes.about(gone_id) if held.kind != "enrol"]
            self._local.insist(kept_id, succession.holds_to_lift(gone_id, self.state(gone_id), seen))
            self._write(gone_id, [Draft({"kind": "erase", "lifts": (succession.merge_mark(kept_id, seen),)})])
            state = self.state(gone_id)
            self._changes.erase(state.erased)
            succession.hand_on(self._database, gone_id, state)

    def record_lifts(self, subject: str, lifts: Iterable[str]) -> None:
        """Write an edit that changes no field."""
        with self.merging({subject}):
            self._write(subject, [Draft({"kind": "edit", "lifts": (*lifts, made_from(()))})])

    @contextmanager
    def merging(self, subjects: set[str], added: mirror.OnCrop = lambda *_: None) -> Iterator[None]:
        """A transaction in which the subjects' records change. Local changes to them become records first."""
        with self._changes.merging():
            for subject in subjects:
                self._record_local_changes(subject)
            yield
            for subject in self._show_all(subjects, added):
                self.review(subject)

    def mend(self) -> None:
        """Make again from the records whatever the gallery cannot read."""
        site_is_sound = mirror.shared_fields(self._database, SITE).keys() == set(SITE_FIELDS)
        if damaged := self._people.damaged() + [SITE] * (not site_is_sound):
            with self.merging(set(damaged)):
                pass

    def insert(self, author: str, change: Change, wire: bytes) -> bool:
        return self._changes.add(Held(envelope.id_of(wire), author, change.kind, change.stamp, wire), change.subject)

    def review(self, subject: str) -> None:
        """Have a kiosk's next `record` see whether other devices need to hear how this subject was merged."""
        if self.is_kiosk:
            self._local.review(subject)

    def _show_all(self, subjects: Iterable[str], added: mirror.OnCrop = lambda *_: None) -> set[str]:
        """Returns those that a kiosk should write a record about, so that every device shows the same."""
        unsettled = set()
        waiting = [*Namesakes(self._database).ids(), *subjects]  # a namesake's name may have come free
        while waiting:
            subject = waiting.pop()
            unsent = not self._record_local_changes(subject)
            state = self.state(subject)
            if namesake := "name" in state.fields and self._people.id_named(state.fields["name"]):
                # The namesake may be about to get a suffix, and their records must hold the name as it was typed.
                self._record_local_changes(namesake)
            self._changes.erase(state.erased)
            waiting += succession.hand_on(self._database, subject, state)
            waiting += mirror.show(self._database, subject, state, added, unsent)
            succession.take_over(self._database, subject, state)
            person = self._people.listed(subject)
            held = person and person.details.get(HELD)
            if state.unsettled or state.void_erasures or state.unshared_revocations or held:
                unsettled.add(subject)
        return unsettled

    def _record_local_changes(self, subject: str, reviews_too: bool = False) -> bool:
        """False if the subject has local changes that must wait, as this kiosk is distrusted until paired again.

        A review waits for `collect`, as the records that would settle it may be arriving.
        """
        pending = self._local.to(subject)
        if not pending or not (pending.changed or reviews_too):
            return True
        if self._member().role != "kiosk":
            return False
        state = succession.without_awaited(self.state(subject), self._people.listed(subject))
        self._write(subject, list(drafts(self._database, subject, state, pending)), pending.stamp)
        if state.unsettled:
            about = {} if subject == SITE else {"person": subject}
            AuditLog(self._database).change("conflict", **about, fields=sorted(state.unsettled))
        self._local.clear(subject)
        return True

    def _write(self, subject: str, new: Sequence[Draft], made_at: int | None = None) -> None:
        """`made_at` is in Unix milliseconds, and by default now."""
        made_at = int(time.time() * 1000) if made_at is None else made_at
        for stamp, draft in enumerate(new, max(self._changes.latest_stamp(subject) + 2, made_at)):
            pictures = [Crops(self._database).picture(entry) for entry in draft.crops]
            given: dict[str, Any] = {"stamp": stamp} | draft.change
            given["fields"] = to_wire(given.get("fields", {}), self._zone())
            change = Change(subject=subject, sizes=tuple(map(len, pictures)), **given)
            wire = envelope.seal(self._member(), envelope.CHANGE, pack(change, pictures))
            self.insert(self._member().id, change, wire)
            for entry in draft.crops:
                Origins(self._database).add(entry.crop, envelope.id_of(wire))

    def _opened(self, member: Member, subject: str, records: Sequence[Held], at: int) -> Record:
        held = records[at]
        void = member.roster.voids(held.author, held.id)
        try:
            return Record(held.id, held.author, *unpack(envelope.content_of(member, held.wire)), held.wire, void)
        except FleetError:
            self._changes.mark_damaged(held.id)
        person = self._people.listed(subject)
        suspended = not person or bool(person.details.get("suspended"))
        change = stand_in(held, subject, records[:at], mirror.shared_fields(self._database, subject), suspended)
        return Record(held.id, held.author, change, (), b"", void)

    def _zone(self) -> ZoneInfo | None:
        with suppress(DamagedRecord):
            return Site(self._database).zone()
        return None
