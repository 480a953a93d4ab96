"""The sync file, for a USB stick: the roster, a signed list of all that a device holds, and the listed records.

Enclosures follow: news of doors, which the list names too, and logs. Release 0.2.0 stops reading before them.
"""

import json
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from edgeiris.errors import EdgeIrisError
from edgeiris.formats.destination import refuse_other_content
from edgeiris.storage.audit import AuditLog
from edgeiris.system.files import replacing
from edgeiris.system.parallel import Progress
from edgeiris_device.access.site import Site
from edgeiris_device.fleet.doors import by_stick as doors_by_stick
from edgeiris_device.fleet.logs import by_stick as logs_by_stick
from edgeiris_device.fleet.replication.change import Record
from edgeiris_device.fleet.replication.ledger import CONTACT, Ledger
from edgeiris_device.fleet.trust import envelope
from edgeiris_device.fleet.trust.identity import FleetError

_MAGIC = b"EIRF\x01"
_AT_ONCE = 16  # records


def export(ledger: Ledger, path: Path) -> int:
    """Returns the number of records."""
    refuse_other_content(path, _MAGIC)
    ledger.collect_all()
    member = ledger.member
    damaged = {listed.id for listed in ledger.listing() if not ledger.wire(listed.id)}
    ledger.collect_all()  # a kiosk writes again what a damaged record held
    ids = [listed.id for listed in ledger.listing() if not listed.erased and listed.id not in damaged]
    if not member.role:
        raise FleetError("this device is distrusted; pair it again, starting with edgeiris fleet request")
    made = 0.0 if Site(ledger.database).restored() else time.time()  # a restored device can vouch for nothing
    as_of = made if made and member.role == "kiosk" else ledger.database.setting(CONTACT)
    of_doors = list(doors_by_stick.enclosures(ledger))
    listing = json.dumps({"time": as_of, "made": made, "records": ids, "doors": list(map(envelope.id_of, of_doors))})
    contents = envelope.seal(member, envelope.CONTENTS, listing.encode())
    with replacing(path, 0o600) as file:
        file.write(_MAGIC + _framed(member.signed_roster) + _framed(contents))
        for record_id in ids:
            if not (wire := ledger.wire(record_id)):
                raise FleetError("somebody was erased during the export; export again")
            file.write(_framed(wire))
        file.writelines(map(_framed, chain(of_doors, logs_by_stick.enclosures(ledger))))
    AuditLog(ledger.database).change("changes_exported", records=len(ids))
    return len(ids)


def roster_in(path: Path) -> bytes:
    with _opened(path) as file:
        return _next(file)


def take_in(ledger: Ledger, path: Path, progress: Progress | None = None) -> int:
    """Returns how many records were new. Stops at one that is missing or altered; revocations come first."""
    with _opened(path) as file:
        ledger.take_roster(_next(file))
        author = envelope.author_of(ledger.member, envelope.CONTENTS, sealed := _next(file))
        contents = json.loads(envelope.content_of(ledger.member, sealed))
        ids = contents["records"]
        new = 0
        for start in range(0, len(ids), _AT_ONCE):
            wanted = ids[start : start + _AT_ONCE]
            new += ledger.receive(_unheld(ledger, file, wanted))
            if progress:
                progress(start + len(wanted), len(ids))
        if "doors" in contents:
            doors_by_stick.take_enclosures(ledger, [_listed(file, own) for own in contents["doors"]])
        else:
            doors_by_stick.note_earlier_release(ledger, author, contents.get("made", contents["time"]))
        while file.peek(1):
            if envelope.inside_of(wire := _next(file)) in logs_by_stick.KINDS:
                logs_by_stick.take_enclosure(ledger, wire)
    ledger.in_touch(contents["time"])
    # A door needs news from a kiosk. A kiosk may be the only one, and needs back what it had sent to the doors.
    site = Site(ledger.database)
    news = contents.get("made", contents["time"])
    if (news if site.fleet_role() == "kiosk" else min(news, contents["time"])) >= (site.restored() or math.inf):
        site.vouch("synced")
    return new


def _unheld(ledger: Ledger, file: BinaryIO, ids: list[str]) -> Iterator[Record]:
    for record_id in ids:
        wire = _listed(file, record_id)
        if not ledger.holds(record_id):
            yield ledger.check(wire, carried=True)


def _listed(file: BinaryIO, record_id: str) -> bytes:
    if envelope.id_of(wire := _next(file)) != record_id:
        raise FleetError("a record was altered or left out; export the file again")
    return wire


@contextmanager
def _opened(path: Path) -> Iterator[BufferedReader]:
    with path.open("rb") as file:
        try:
            if file.read(len(_MAGIC)) != _MAGIC:
                raise FleetError("not a file from edgeiris fleet export, or one from a newer release")
            yield file
        except FleetError as error:
            raise EdgeIrisError(f"{path}: {error}") from None


def _framed(content: bytes) -> bytes:
    return len(content).to_bytes(4, "big") + content


def _next(file: BinaryIO) -> bytes:
    size = int.from_bytes(file.read(4), "big")
    if not 0 < size <= envelope.LARGEST or len(content := file.read(size)) < size:
        raise FleetError("cut short or damaged; export it again, and unmount the stick before pulling it")
    return content
