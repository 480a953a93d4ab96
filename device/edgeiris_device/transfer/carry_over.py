"""Carry what was taken away since a backup from the replaced gallery into the restored one."""

import secrets
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

from edgeiris.errors import GalleryError
from edgeiris.storage.audit import AuditLog
from edgeiris.storage.crops import Crops
from edgeiris.storage.database import Database
from edgeiris.storage.erasures import Erasures
from edgeiris.storage.fleet.local_changes import LocalChanges
from edgeiris.storage.fleet.schema import SITE
from edgeiris.storage.merges import Merges
from edgeiris.storage.people import DAMAGED, HELD, People, Person
from edgeiris.storage.settings import RULES
from edgeiris.storage.twins import Twins
from edgeiris_device.access.accounts import Accounts
from edgeiris_device.access.rules import NO_GROUP, Access, Rules
from edgeiris_device.access.site import BY_HAND, RESTORED, Site
from edgeiris_device.access.stricter import LIMITS, same, stricter_rules, tightened
from edgeiris_device.fleet.doors import edits
from edgeiris_device.fleet.logs.keeping import carry_copies
from edgeiris_device.fleet.replication.change import SITE_FIELDS, Record
from edgeiris_device.fleet.replication.ledger import Ledger
from edgeiris_device.fleet.replication.mirror import told_apart
from edgeiris_device.fleet.trust import envelope
from edgeiris_device.fleet.trust.identity import FleetError
from edgeiris_device.fleet.trust.member import Member
from edgeiris_device.transfer.replaced import LINEAGE, Replaced

_AT_ONCE = 100  # change records in memory


def carry_over(
    restored: Database, replaced: Replaced | None, made: float, enrolments: bool = False
) -> tuple[list[str], bool]:
    """`made` is the backup's time. With `enrolments`, the later ones come too.

    Returns a phrase for each thing that was kept, and whether that is all.
    """
    if Site(restored).fleet_role():
        Ledger(restored).collect_all()  # so that the backup's unsent changes count as the old ones that they are
    now = max(time.time(), made)
    kept, continuous = [], False
    if replaced:
        carrying = _Carrying(restored, replaced)
        kept = carrying.run(enrolments)
        continuous = carrying.follows and not replaced.unread
    with restored.writing():
        if not continuous:
            # Nobody knows how far the log had got, but it never gains a record each millisecond.
            AuditLog(restored).skip_to(int(now * 1000))
            restored.set_setting(LINEAGE, secrets.token_hex(8))
        if in_fleet := Site(restored).fleet_role():
            LocalChanges(restored).mark_all_known()
        restored.set_setting(RESTORED, now if in_fleet else None)
    return kept, continuous


class _Carrying:
    def __init__(self, restored: Database, replaced: Replaced) -> None:
        self._database = restored
        self._replaced = replaced
        self._site = Site(restored)
        self._people = People(restored)
        self._audit = AuditLog(restored)
        self._erasures = Erasures(restored)
        self._is_door = self._site.fleet_role() == "door"
        self._same_gallery = restored.vault.root == replaced.root
        site = self._site.fleet_role() and Member.load(restored).site
        self._same_site = bool(replaced.member and replaced.member.site == site)
        self.follows = self._same_gallery and replaced.lineage == restored.setting(LINEAGE)
        self._old_rules = self._site.rules()
        self._zone = self._site.zone()
        self._merged = False  # the fleet's records have brought all that they hold
        self._kept: list[str] = []

    def run(self, enrolments: bool) -> list[str]:
        with self._database.writing():
            erasures = [*self._replaced.erasures, *self._carry_audit_log()]
        self._merge_records()
        if self._same_site and not self._is_door and (copied := carry_copies(self._database, self._replaced.database)):
            self._kept.append(f"the other devices' later audit records ({copied:,})")
        with self._database.writing():
            self._carry_erasures(list(dict.fromkeys(erasures)))
            self._carry_rules()
            if enrolments and self._same_gallery and self._replaced.understood and not self._is_door:
                enrolled = sum(map(self._carry_enrolment, self._replaced.people.values()))
                self._kept += [f"the later enrolments of {enrolled:,}"] * bool(enrolled)
            for person in self._replaced.people.values():
                self._carry_person(person)
            for twin in self._replaced.twins:
                Twins(self._database).add(twin)
            self._carry_lockdowns()
            self._adopt_unsent()
            self._carry_accounts()
        self._database.scrub()
        return self._kept

    def _needs(self, subject: str) -> bool:
        return not self._merged or subject in self._replaced.unsent

    def _carry_audit_log(self) -> Iterator[tuple[str, str | None]]:
        """Yields the erasures that it tells of, as release 0.2.0 left no other mark of them."""
        if not self._same_gallery:
            return
        for record in self._replaced.audit_records(beyond=self._audit.last()):
            self._audit.skip_to(record.pop("number"))
            self._audit.append(event := record.pop("event"), record.pop("time"), **record)
            if event == "removed":
                yield record["person"], record.get("eye")
            elif event == "merged" and not self._site.fleet_role():
                Merges(self._database).put(record["other"], record["person"])
        self._audit.skip_to((self._replaced.last_number() or 0) + 1)

    def _merge_records(self) -> None:
        if not self._same_site or not self._replaced.member:
            return
        ledger = Ledger(self._database)
        with suppress(FleetError):
            ledger.take_roster(self._replaced.member.signed_roster)
        self._carry_doors(ledger.member, self._replaced.member)
        records = self._unheld(ledger)
        new = 0
        while batch := list(islice(records, _AT_ONCE)):
            new += ledger.receive(batch)
        self._merged = not self._replaced.unread
        self._kept += [f"the fleet's later changes, in {new:,} records"] * bool(new)

    def _carry_doors(self, member: Member, replaced: Member) -> None:
        """The desk's later settings of doors."""
        before = self._database.setting(edits.REVISION)
        try:
            edits.merge(self._database, member, edits.held_edits(self._replaced.database, replaced))
        except (GalleryError, FleetError):
            self._replaced.note_unread("the doors' settings")
        self._kept += ["the doors' later groups"] * (self._database.setting(edits.REVISION) != before)

    def _unheld(self, ledger: Ledger) -> Iterator[Record]:
        for wire in self._replaced.change_records():
            try:
                if not ledger.holds(envelope.id_of(wire)):
                    yield ledger.check(wire, carried=True)
            except FleetError:
                self._replaced.note_unread("some of the fleet's records")

    def _carry_erasures(self, erasures: list[tuple[str, str | None]]) -> None:
        crops = Crops(self._database)
        if self._same_gallery:
            self._erasures.add_former_names(self._replaced.former_names)
        for person_id, side in erasures:
            self._erasures.add(person_id, side)
            if not (person := self._people.listed(person_id)) or (side and not self._needs(person_id)):
                continue
            images = {crops.sound_picture(entry) for entry in crops.of(person_id) if entry.side == side}
            if side and images.issubset(self._replaced.pictures(person_id)):  # enrolled again before the backup
                continue
            with self._site.here_only() if self._is_door else self._database.writing():
                self._people.delete(person_id, side)
            self._audit.change("removed", person=person_id, eye=side)
            self._kept.append(f"the erasure of {f'the {side} eye of ' * bool(side)}{person.name!r}")

    def _carry_rules(self) -> None:
        newer = self._replaced.rules
        if not newer or not (self._same_gallery or self._same_site) or not self._needs(SITE) or self._is_door:
            return
        rules = stricter_rules(self._site.rules(), newer)
        added = {name: newer.groups[name] for name in self._old_rules.unknown(newer.groups)}
        rules = Rules(timezone=rules.timezone, holidays=rules.holidays, groups=rules.groups | added)
        if rules != self._site.rules() or not self._site.has_rules():
            self._database.set_setting(RULES, rules.model_dump(mode="json"))
            self._zone = self._site.zone()
            self._audit.change("rules")
            self._kept.append("the later zone, holidays and groups, each open only in the hours of both")

    def _carry_enrolment(self, newer: Person) -> bool:
        """True if they have gained an image. Those that a fleet's records hold have come with them."""
        person = self._people.listed(newer.id)
        known = person and all(count <= person.eyes.get(side, 0) for side, count in newer.eyes.items())
        if known or DAMAGED in newer.details or self._erasures.has(newer.id) or not self._needs(newer.id):
            return False
        if not person:
            self._put_later(newer)
        crops = Crops(self._database)
        held = {crops.sound_picture(entry) for entry in crops.of(newer.id)}
        later = {picture: side for picture, side in self._replaced.pictures(newer.id).items() if picture not in held}
        for picture, side in later.items():
            crops.add(newer.id, side, picture)
        return bool(later)

    def _put_later(self, newer: Person) -> str:
        """Returns the name that they have here."""
        name = told_apart(newer.name, newer.id) if self._people.id_named(newer.name) else newer.name
        self._people.put(replace(newer, name=name))
        return name

    def _carry_person(self, newer: Person) -> None:
        """`newer` is as the replaced gallery had them."""
        person = self._people.listed(newer.id)
        if not person and (namesake := self._people.id_named(newer.name)) and namesake not in self._replaced.people:
            person = self._people.listed(namesake)
        if not person:
            self._keep_without_eyes(newer)
            return
        if DAMAGED in newer.details:
            self._replaced.note_unread(f"the record of {person.name!r}, who is therefore suspended")
        changes = self._narrowed(person, newer) if self._needs(newer.id) or DAMAGED in newer.details else {}
        holds = [cause for cause in newer.details.get(HELD) or () if cause not in (person.details.get(HELD) or ())]
        if DAMAGED in person.details or not (changes or holds):
            return
        if self._is_door:  # it can change nobody's record
            holds, changes = holds or [BY_HAND], {}
        elif changes:
            self._people.put(replace(person, details=person.details | changes))
            self._audit.change("edited", person=person.id, fields=sorted(changes))
        with self._site.here_only() if self._is_door else self._database.writing():
            for cause in holds:
                self._people.hold(person.id, cause)
        limits = changes | {"suspended": True} if holds else changes
        self._kept.append(
            f"the later limits of {person.name!r}: {'; '.join(self._site.describe(*own) for own in limits.items())}"
        )

    def _narrowed(self, person: Person, newer: Person) -> dict[str, Any]:
        if DAMAGED in newer.details:
            return {} if Access.of(person.details).suspended else {"suspended": True}
        changes = tightened(person.details, newer.details, self._zone)
        if not self._same_gallery and not self._same_site:  # another gallery's groups and cards mean nothing here
            return {field: value for field, value in changes.items() if field not in ("groups", "card")}
        if self.follows and "groups" in changes:
            # Somebody who was moved to another group since, or whose group was renamed, has not lost that one too.
            later = newer.details.get("groups") or []
            shared = [group for group in changes["groups"] or () if group != NO_GROUP]
            changes["groups"] = list(dict.fromkeys(shared + self._old_rules.unknown(later))) if shared else later
        return {key: own for key, own in changes.items() if not same(key, own, person.details.get(key), self._zone)}

    def _keep_without_eyes(self, newer: Person) -> None:
        """Their restrictions then still hold when they are enrolled again."""
        limited = any(newer.details.get(field) for field in (*LIMITS, HELD) if field != "card")
        related = self._same_gallery or self._same_site
        limited |= any(self._erasures.has(newer.id, side) for side in ("left", "right"))
        erased = self._erasures.has(newer.id)
        if limited and related and self._needs(newer.id) and not (self._is_door or erased or DAMAGED in newer.details):
            name = self._put_later(newer)
            self._audit.change("edited", person=newer.id, fields=sorted(newer.details))
            self._kept.append(f"the record of {name!r}, who was enrolled later, without their eyes")

    def _carry_lockdowns(self) -> None:
        for scope, on in self._replaced.lockdowns.items():
            if on and not self._site.lockdowns()[scope] and (scope == "device" or self._needs(SITE)):
                self._site.set_lockdown(True, whole_site=scope == "site" and self._same_site and not self._is_door)
                self._kept.append("the lockdown")

    def _adopt_unsent(self) -> None:
        """The fleet must hear of an erasure or an edit even where it changed nothing in the backup."""
        for subject, pending in self._replaced.unsent.items() if self._same_site and not self._is_door else ():
            if pending.stamp and (subject == SITE or self._people.listed(subject) or self._erasures.has(subject)):
                limits = pending.insisted & {*LIMITS, *SITE_FIELDS}  # the rest would lift a hold
                eyes = pending.erased_eyes
                if self._same_gallery and not self._erasures.has(subject):  # an eye that was only lost is back now
                    eyes = frozenset(side for side in eyes if self._erasures.has(subject, side))
                LocalChanges(self._database).adopt(subject, replace(pending, insisted=limits, erased_eyes=eyes))

    def _carry_accounts(self) -> None:
        if not self._same_gallery:
            return
        accounts = Accounts(self._database)
        if (newer := self._replaced.accounts) is not None:
            self._kept += [f"the removal of the account {name!r}" for name in accounts.keep_only(newer)]
        self._kept += [
            f"the revocation of the token {name!r}" for name in accounts.keep_only_tokens(self._replaced.tokens)
        ]
