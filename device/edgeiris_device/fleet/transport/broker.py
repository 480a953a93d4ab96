"""The broker's topics, and the Mosquitto configuration that holds each device to its own."""

from collections.abc import Sequence
from importlib import resources
from pathlib import Path

from edgeiris.system.files import replacing
from edgeiris_device.fleet.trust import certificates, invitation
from edgeiris_device.fleet.trust.authority import Authority
from edgeiris_device.fleet.trust.identity import FleetError
from edgeiris_device.fleet.trust.roster import Roster

CHANGES = "edgeiris/changes"  # /RECORD: a small record itself, or a notice of one with pictures
EYES = "edgeiris/eyes"  # /RECORD: a record with pictures, which a device asks for only if it lacks it
ROSTER, HEALTH, EVENTS, ECHO = (f"edgeiris/{name}" for name in ("roster", "health", "events", "echo"))  # /DEVICE
FROM = "edgeiris/from"  # /DEVICE/KIND: what that device tells the kiosks, signed and encrypted
TO = "edgeiris/to"  # /DEVICE/KIND/KIOSK: what a kiosk tells that device, likewise
JOIN = "edgeiris/join"  # /NUMBER of the invitation: a newcomer's request
WELCOME = "edgeiris/welcome"  # /DEVICE: its certificate, once it is approved
LARGEST_REQUEST = 1024  # bytes in a packet on those two
NOTICE = b"+"
_MONITOR = "monitor"
_NOT_A_DEVICE = [f"topic deny {topic}/#" for topic in (FROM, TO)]


def write_config(authority: Authority, folder: Path, hosts: Sequence[str], port: int, place: Path | None) -> None:
    """`place` is where the folder will be on the broker's machine."""
    identity = authority.identity
    place = place or folder.absolute()
    if not str(place).isprintable():
        raise FleetError(f"{place}: Mosquitto cannot name such a folder")
    try:
        server = certificates.of_broker(identity, hosts, identity.key("broker").public_key())
    except ValueError:
        raise FleetError(f"--host takes the broker's name or address, not {', '.join(hosts)}") from None
    template = resources.files(__package__).joinpath("mosquitto.conf").read_text()
    files = {
        "mosquitto.conf": template.format(folder=place, port=port),
        "access.acl": _access_list(authority.roster),
        "site.crt": authority.roster.certificate,
        "broker.crt": server,
        "broker.key": certificates.pem(identity.key("broker")),
        "monitor.crt": certificates.of_client(identity, _MONITOR, identity.key(_MONITOR).public_key()),
        "monitor.key": certificates.pem(identity.key(_MONITOR)),
    }
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name, text in files.items():
        with replacing(folder / name, 0o600) as file:
            file.write(text.encode())


def _access_list(roster: Roster) -> str:
    """The `pattern` lines cover every door, so a new door needs no change here."""
    lines = [f"pattern read {topic}/+" for topic in (CHANGES, EYES, ROSTER)]
    lines += [f"pattern readwrite {topic}/%u" for topic in (ROSTER, HEALTH, EVENTS, ECHO)]
    lines += [f"pattern readwrite {FROM}/%u/#", f"pattern read {TO}/%u/#"]
    lines += [f"\nuser {_MONITOR}", f"topic read {HEALTH}/+", f"topic read {EVENTS}/+"]
    lines += [f"topic deny {topic}/+" for topic in (CHANGES, EYES, ROSTER)] + _NOT_A_DEVICE
    for device_id, device in roster.devices.items():
        if device.role == "kiosk":
            lines += [f"\nuser {device_id}", f"topic write {CHANGES}/+", f"topic write {EYES}/+"]
            lines += [f"topic read {HEALTH}/+", f"topic read {FROM}/#", f"topic readwrite {TO}/#"]
            lines += [f"\nuser {invitation.reception_user(device_id)}", f"topic read {JOIN}/+"]
            lines += [f"topic write {WELCOME}/+"]
    number = invitation.current_number(roster)
    lines += [f"\nuser {invitation.user_of(number)}", f"topic write {JOIN}/{number}", f"topic read {WELCOME}/+"]
    lines += [f"topic deny {topic}/+" for topic in (CHANGES, EYES, ROSTER, HEALTH, EVENTS, ECHO)] + _NOT_A_DEVICE
    for device_id in roster.distrusted:
        lines += [f"\nuser {device_id}", "topic deny #"]
    return "\n".join(lines) + "\n"
