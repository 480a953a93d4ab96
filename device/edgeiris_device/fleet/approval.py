"""At a kiosk: invite terminals with one file, and approve or refuse each that asks."""

import json
import re
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from edgeiris.formats.destination import refuse_other_content
from edgeiris.storage.audit import AuditLog
from edgeiris.storage.database import Database
from edgeiris.storage.settings import Setting
from edgeiris.system.files import replacing
from edgeiris_device.access.rules import DEFAULT_GROUP
from edgeiris_device.config.fleet import FleetConfig, invitation_text, typed_code
from edgeiris_device.config.terminal import Config, read_config
from edgeiris_device.daemon.status import Status, WaitingDevice
from edgeiris_device.fleet import pairing
from edgeiris_device.fleet.doors.settings import checked_groups, set_groups
from edgeiris_device.fleet.replication.ledger import Ledger
from edgeiris_device.fleet.trust import certificates
from edgeiris_device.fleet.trust.authority import Authority
from edgeiris_device.fleet.trust.identity import FleetError
from edgeiris_device.fleet.trust.invitation import Invitation, reception_user
from edgeiris_device.fleet.trust.member import Member
from edgeiris_device.fleet.trust.roster import Request, Role

RECEPTION = Setting[str]("fleet-reception", "")  # the certificate with which this kiosk hears requests
REFUSED = Setting[list[str]]("fleet-refused", [])  # codes
USUAL_GROUPS = Setting[list[str] | None]("fleet-usual-groups", None)  # for a door that is approved with none chosen
MEDIA = Path("/media")
_MOST_REFUSED = 500
_MOST_FILES = 2000  # that are looked at on the sticks
_HEADING = "# edgeiris: a door's config, and an invitation to join a site."
_FLEET_SECTION = r"(?ms)^[ \t]*\[[ \t]*fleet[ \t]*\].*?(?=^[ \t]*\[|\Z)"
_USUAL_DOOR = """
[camera]
type = "v4l2"
device = "/dev/video0"
profile = "generic"

[relay]
type = "lcus"
port = "/dev/edgeiris-relay"
open_seconds = 3

# The door's screen, on http://127.0.0.1:8080/door
[web]
"""


def invite(ledger: Ledger, authority_file: Path, file: Path, host: str, port: int, config_file: Path | None) -> None:
    """Write a door's config with an invitation in it, and have this kiosk hear those who use it."""
    member = ledger.member
    if member.role != "kiosk":
        raise FleetError("only a kiosk invites; run this on one")
    if not re.fullmatch(r"[\w.:-]+", host) or not 0 < port < 65536:
        raise FleetError(f"--host and --port take the broker's name or address and its port, not {host!r} and {port}")
    refuse_other_content(file, _HEADING.encode())
    door, given = _door_config(config_file) if config_file else (_USUAL_DOOR, FleetConfig())
    authority = Authority.load(authority_file, member)
    fleet = given.model_dump(include={"name", "out_of_touch_hours"}, exclude_none=True)
    fleet |= {"broker": host, "port": port, "site": pairing.grouped(member.site)}
    fleet["invitation"] = invitation_text(Invitation.issue(authority.identity, authority.roster).pack())
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in fleet.items()]
    with replacing(file, 0o600) as out:
        out.write("\n".join([_HEADING, "", door.strip(), "", "[fleet]", *lines, ""]).encode())
    own = certificates.of_client(authority.identity, reception_user(member.id), member.login.key.public_key())
    with ledger.database.writing():
        ledger.database.set_setting(RECEPTION, own)
        ledger.database.set_setting(USUAL_GROUPS, None if config_file else [DEFAULT_GROUP])
        AuditLog(ledger.database).change("invited")


def withdraw(ledger: Ledger, authority_file: Path) -> None:
    """Every file that was written so far stops working. Devices that have joined are not affected."""
    with pairing.changing_roster(ledger, Authority.load(authority_file, ledger.member)) as authority:
        authority.withdraw_invitation()
    AuditLog(ledger.database).change("invitation_withdrawn")


def waiting(status: Status) -> Sequence[WaitingDevice]:
    """Raises if this kiosk cannot know."""
    if not status.fleet or not status.fleet.broker:
        raise FleetError("this device is not a kiosk with a broker; name one under [fleet] in its config")
    if status.fleet.waiting is None:
        raise FleetError("this device has invited nobody; run edgeiris fleet invite on it, if it is a kiosk")
    if status.fleet.reception_problem and not status.fleet.waiting:
        raise FleetError(f"requests to join are not heard: {status.fleet.reception_problem}")
    return status.fleet.waiting


def asking(status: Status, code: str) -> WaitingDevice:
    for device in waiting(status):
        if device.code == typed_code(code):
            return device
    raise FleetError(f"no terminal with code {code} is asking to join; check its screen and its network")


def approve(
    ledger: Ledger,
    authority: Authority,
    device: WaitingDevice,
    name: str,
    role: Role,
    groups: Sequence[str] | None = None,
) -> None:
    """With no `groups`, a door gets those that go with this kiosk's last invitation, if any do."""
    if groups is None and role == "door":
        groups = ledger.database.setting(USUAL_GROUPS)
    checked_groups(ledger.database, groups or ())
    request = Request(name=pairing.checked_name(name), public=bytes.fromhex(device.public))
    pairing.put_on_roster(ledger, authority, request, role)
    if groups is not None:
        set_groups(ledger.database, device.code, groups)


def refuse(database: Database, device: WaitingDevice) -> None:
    """It goes on asking, and can still be approved, but is listed apart."""
    with database.writing():
        refused = list(dict.fromkeys([*database.setting(REFUSED), device.code]))
        database.set_setting(REFUSED, refused[-_MOST_REFUSED:])
        AuditLog(database).change("join_refused", device=device.code)


def authority_on_a_stick(member: Member) -> Authority | None:
    """This site's, under any name, at the top of a stick or one folder down."""
    for path in islice(chain(MEDIA.glob("*/*"), MEDIA.glob("*/*/*")), _MOST_FILES):
        with suppress(OSError, FleetError):
            if path.is_file() and Authority.may_be_in(path):
                return Authority.load(path, member)
    return None


def _door_config(path: Path) -> tuple[str, FleetConfig]:
    """Its text without the [fleet] section, and that section."""
    config = read_config(path)
    if config.has_door and config.door.groups == ():
        raise FleetError(f"{path}: with door.groups empty, the doors could admit nobody; name some, or leave it out")
    text = re.sub(_FLEET_SECTION, "", path.read_text("utf-8-sig")).replace(_HEADING, "")
    if "fleet" in _parsed(text).model_fields_set:
        raise FleetError(f"{path}: its fleet keys must stand under a line that reads [fleet]")
    return text, config.fleet


def _parsed(text: str) -> Config:
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        return read_config(Path(file.name))
