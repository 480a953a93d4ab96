"""Bring the ledger and the broker into sync: take in what this device lacks; on a kiosk, also post and clear."""

import logging
import os
import re
import time
from collections import deque
from contextlib import suppress
from itertools import islice

from edgeiris.storage.fleet.changes import Listed
from edgeiris.storage.fleet.schema import SITE
from edgeiris_device.fleet.replication.change import Record
from edgeiris_device.fleet.replication.ledger import Ledger
from edgeiris_device.fleet.transport.broker import CHANGES, ECHO, EYES, NOTICE, ROSTER
from edgeiris_device.fleet.transport.connection import Connection
from edgeiris_device.fleet.trust import envelope
from edgeiris_device.fleet.trust.identity import FleetError
from edgeiris_device.fleet.trust.roster import read_roster

_log = logging.getLogger(__name__)
_FETCHES = 8  # under way at once; few, so that a revocation waits behind little
_UNCONFIRMED = 16  # messages that may await the broker's acknowledgement
_MERGED_AT_ONCE = 100  # records between two looks at the connection
_FETCH_SECONDS = 120.0
_SURVEY_SECONDS = 3600.0
_ECHO_SECONDS = 20.0


class Exchange:
    """Lasts as long as one connection."""

    def __init__(self, ledger: Ledger, connection: Connection) -> None:
        self._ledger = ledger
        self._connection = connection
        self._id = ledger.member.id
        self._fetching: dict[str, float] = {}  # when each record was asked for
        self._arrived: list[Record] = []
        self._brokers_roster = 0
        self._heard_of_any = False
        self._survey()

    @property
    def behind(self) -> int:
        """Records that the broker is known to have and this device lacks."""
        return len(self._wanted) + len(self._fetching) + len(self._refused)

    @property
    def busy(self) -> bool:
        """Whether `act` has more to merge."""
        return self._surveyed and bool(self._arrived)

    @property
    def synced(self) -> bool:
        """Whether the ledger and the broker hold the same records."""
        return self._compared and not (self.behind or self._arrived or self._to_post or self._to_clear or self._unseen)

    @property
    def confirmed(self) -> bool:
        """Whether it is synced with a broker that has not merely lost everything."""
        return self.synced and self._heard_of_any

    def hear(self, topic: str, payload: bytes) -> None:
        kind, _, name = topic.rpartition("/")
        if kind == ECHO:
            self._surveyed |= payload == self._token
        elif kind == ROSTER and payload:
            self._hear_roster(payload)
        elif kind == CHANGES and re.fullmatch("[0-9a-f]{32}", name):
            self._hear_change(name, payload)
        elif kind == EYES and name in self._fetching and payload:
            self._end_fetch(name)
            self._check(name, payload)

    def act(self) -> None:
        """Nothing is merged until every small record is here: one of them may revoke whom a large one enrols."""
        revision = self._ledger.revision()
        if revision.roster != self._version or time.monotonic() > self._survey_at:
            self._survey()
        if not self._surveyed:
            return
        if revision.roster > self._brokers_roster:
            self._brokers_roster = revision.roster
            self._connection.publish(f"{ROSTER}/{self._id}", self._ledger.member.signed_roster)
        self._fetch()
        self._ledger.receive(self._most_urgent())
        if self._ledger.member.role == "kiosk":
            self._plan(revision.last_record)
            self._post()
        self._compared = True

    def _most_urgent(self) -> list[Record]:
        """A long list is merged a little at a time, so that the next revocation is heard, and goes before the rest.

        Of the rest, the newest edits go first, and no enrolment before every edit: one may limit whom it enrols.
        """
        urgent = [own for own in self._arrived if own.change.kind in ("revoke", "erase")]
        rest = [own for own in self._arrived if own.change.kind in ("edit", "enrol")]
        rest.sort(key=lambda own: (own.change.kind == "enrol", own.change.subject != SITE, -own.change.stamp))
        self._arrived = rest[_MERGED_AT_ONCE:]
        return urgent + rest[:_MERGED_AT_ONCE]

    def _survey(self) -> None:
        """Ask for all that the broker retains. The echo of a token marks the end of it."""
        self._version = self._ledger.revision().roster
        self._planned = 0
        self._token = os.urandom(8).hex().encode()
        self._surveyed = False
        self._survey_at = time.monotonic() + _SURVEY_SECONDS
        self._compared = False
        self._sending_at = time.monotonic()
        self._posted: set[str] = set()
        self._unseen: set[str] = set()  # posted, but not yet heard back
        self._wanted: dict[str, None] = {}
        self._refused: set[str] = set()
        self._to_post: deque[Listed] = deque()
        self._to_clear: set[str] = set()
        self._connection.subscribe(f"{ECHO}/{self._id}", f"{ROSTER}/+", f"{CHANGES}/+")
        self._connection.publish(f"{ECHO}/{self._id}", self._token, retain=False)

    def _hear_roster(self, signed: bytes) -> None:
        with suppress(FleetError):
            version = read_roster(signed, self._ledger.member.site).version
            if version > self._ledger.revision().roster:
                self._ledger.take_roster(signed)
            self._brokers_roster = max(self._brokers_roster, version)

    def _hear_change(self, record_id: str, payload: bytes) -> None:
        self._wanted.pop(record_id, None)
        self._refused.discard(record_id)
        self._unseen.discard(record_id)
        if not payload:
            self._posted.discard(record_id)
            self._end_fetch(record_id)
        elif payload != NOTICE and envelope.id_of(payload) != record_id:
            self._posted.discard(record_id)  # a kiosk that holds the true one posts it again
        else:
            self._posted.add(record_id)
            self._heard_of_any |= not self._surveyed or self._ledger.member.role == "door"
            if self._ledger.holds(record_id):
                return
            if payload == NOTICE:
                self._wanted[record_id] = None
            else:
                self._check(record_id, payload)

    def _check(self, record_id: str, wire: bytes) -> None:
        try:
            self._arrived.append(self._ledger.check(wire))
        except envelope.Distrusted:
            if envelope.id_of(wire) == record_id and self._ledger.member.role == "kiosk":
                self._to_clear.add(record_id)
        except FleetError as error:  # a newer roster may explain it, and brings a new survey
            if not self._refused:
                _log.warning("the broker holds %s", error)
            self._refused.add(record_id)

    def _fetch(self) -> None:
        now = time.monotonic()
        for record_id in [key for key, since in self._fetching.items() if now - since > _FETCH_SECONDS]:
            self._end_fetch(record_id)
            self._wanted[record_id] = None
        # Pictures are large, so they wait at the broker until what has come is merged.
        if len(self._arrived) <= _MERGED_AT_ONCE and (
            ids := list(islice(self._wanted, _FETCHES - len(self._fetching)))
        ):
            for record_id in ids:
                del self._wanted[record_id]
                self._fetching[record_id] = now
            self._connection.subscribe(*(f"{EYES}/{record_id}" for record_id in ids))

    def _end_fetch(self, record_id: str) -> None:
        if self._fetching.pop(record_id, None):
            self._connection.unsubscribe(f"{EYES}/{record_id}")

    def _plan(self, number: int) -> None:
        """Any kiosk posts what any other made, and clears what any other erased."""
        if number == self._planned:
            return
        new = self._ledger.listing(self._planned)
        self._planned = number
        unposted = [listed for listed in new if not listed.erased and listed.id not in self._posted]
        self._to_post.extendleft(listed for listed in reversed(unposted) if listed.kind != "enrol")
        self._to_post.extend(listed for listed in unposted if listed.kind == "enrol")
        if any(listed.kind == "erase" or listed.erased for listed in new):
            self._to_clear |= {listed.id for listed in self._ledger.listing() if listed.erased} & self._posted

    def _post(self) -> None:
        """A notice is posted first and cleared last, so that no pictures lie on the broker without one."""
        publish = self._connection.publish
        if self._connection.unconfirmed() or not self._unseen:
            self._sending_at = time.monotonic()
        elif time.monotonic() - self._sending_at > _ECHO_SECONDS:  # a broker acknowledges what its access list drops
            raise ConnectionError("it drops this kiosk's changes; run edgeiris fleet broker again, and reload it")
        while (self._to_post or self._to_clear) and self._connection.unconfirmed() < _UNCONFIRMED:
            if self._to_clear and not (self._to_post and self._to_post[0].kind != "enrol"):
                record_id = self._to_clear.pop()
                publish(f"{EYES}/{record_id}", b"")
                publish(f"{CHANGES}/{record_id}", b"")
                continue
            wire = self._ledger.wire((listed := self._to_post.popleft()).id)
            if wire and not envelope.is_void(self._ledger.member, wire):
                self._posted.add(listed.id)
                self._unseen.add(listed.id)
                publish(f"{CHANGES}/{listed.id}", NOTICE if listed.kind == "enrol" else wire)
                if listed.kind == "enrol":
                    publish(f"{EYES}/{listed.id}", wire)
