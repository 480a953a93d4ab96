"""The demo's site: a desk, three doors, their rules and their people."""

from contextlib import closing
from pathlib import Path

from edgeiris.storage.database import Database
from edgeiris.storage.people import People
from edgeiris_device.access.rules import Rules
from edgeiris_device.access.site import Site
from edgeiris_device.fleet import pairing
from edgeiris_device.fleet.doors.settings import set_groups
from edgeiris_device.fleet.replication.ledger import Ledger
from edgeiris_device.fleet.transport import broker, sync_file
from edgeiris_device.fleet.trust.authority import Authority
from edgeiris_device.fleet.trust.member import own_identity
from edgeiris_device.simulation.demo.stage import KEY

DESK, BROKER = "Front desk", "broker"
_EVERYBODY = ("default", "staff", "visitors")
DOORS = {"Main entrance": _EVERYBODY, "Pharmacy": ("pharmacy",), "Stores": ("staff",)}
_HOURS = {"staff": "always", "pharmacy": "always", "visitors": "mon-fri 08:00-18:00"}
_GROUPS = {
    "p-001": ["staff", "pharmacy"],
    "p-002": ["staff"],
    "p-003": ["visitors"],
    "p-004": ["staff"],  # these two wait for their eyes
    "p-005": ["staff", "pharmacy"],
}


def found(folder: Path, port: int) -> None:
    """`folder` is the desk's home. Each door gets a home in it, under its name."""
    with closing(Database(folder, folder / KEY)) as desk:
        site, people = Site(desk), People(desk)
        groups = {name: {"hours": hours} for name, hours in _HOURS.items()}
        site.set_rules(Rules.model_validate({"timezone": "UTC", "groups": groups}))
        for number, (name, own) in enumerate(_GROUPS.items(), 1001):
            site.set_access((people.find(name) or people.add(name)).name, {"groups": own, "number": str(number)})
        code = pairing.found(desk, folder / "authority", DESK)
        ledger = Ledger(desk)
        set_groups(desk, ledger.member.id, _EVERYBODY)
        for name, admitted in DOORS.items():
            with closing(Database(folder / name, folder / KEY)) as door:
                authority = Authority.load(folder / "authority", ledger.member)
                pairing.put_on_roster(ledger, authority, pairing.request(door, name), "door")
                pairing.join(door, ledger.member.signed_roster, code)
                set_groups(desk, own_identity(door).id, admitted)
        sync_file.export(ledger, folder / "stick")
        for name in DOORS:
            with closing(Database(folder / name, folder / KEY)) as door:
                sync_file.take_in(Ledger(door), folder / "stick")
        broker.write_config(
            Authority.load(folder / "authority", ledger.member), folder / BROKER, ["127.0.0.1"], port, None
        )
