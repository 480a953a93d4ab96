"""The site's authority: a file that the operator keeps off every device, and that alone can change the roster."""

from __future__ import annotations

import json
import os
import time
from base64 import b64decode, b64encode
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from edgeiris.system.files import replacing
from edgeiris_device.fleet.trust import certificates, invitation
from edgeiris_device.fleet.trust.identity import FleetError, Identity, short_id
from edgeiris_device.fleet.trust.member import Member
from edgeiris_device.fleet.trust.roster import Device, Request, Role, Roster, read_roster

_LARGEST = 64 << 20  # bytes


@dataclass
class Authority:
    """The file also holds the latest roster, so that changes made at different kiosks build on each other."""

    path: Path | None  # None for an upload, which is held only in memory
    identity: Identity
    roster: Roster
    site_keys: list[bytes]

    @classmethod
    def new(cls, path: Path) -> Authority:
        if os.path.lexists(path):
            raise FleetError(f"{path}: exists, and may be a site's only authority; name a new file")
        identity = Identity()
        roster = Roster(version=0, certificate=certificates.of_authority(identity), devices={})
        return cls(path, identity, roster, [os.urandom(32)])

    @classmethod
    def load(cls, path: Path, member: Member) -> Authority:
        with path.open("rb") as file:
            return cls.parse(file.read(_LARGEST), member, path)

    @staticmethod
    def may_be_in(path: Path) -> bool:
        with path.open("rb") as file:
            return b'"secret"' in file.read(64)

    @classmethod
    def parse(cls, content: bytes, member: Member, path: Path | None = None) -> Authority:
        source = path or "the upload"
        try:
            saved = json.loads(content)
            identity = Identity(bytes.fromhex(saved["secret"]))
            signed = b64decode(saved["roster"])
        except (ValueError, KeyError, TypeError, RecursionError):
            raise FleetError(f"{source}: not a site's authority file") from None
        if identity.id != member.site:
            raise FleetError(f"{source}: the authority of site {identity.id}, and this device is in {member.site}")
        roster = read_roster(signed, member.site)
        authority = cls(path, identity, roster, roster.site_keys(identity))
        authority.catch_up(member.roster)
        return authority

    def catch_up(self, roster: Roster) -> None:
        if roster.version > self.roster.version:
            self.roster = roster
            self.site_keys = roster.site_keys(self.identity)

    def admit(self, request: Request, role: Role) -> None:
        device_id = short_id(request.public)
        roster = self.roster
        if device_id in roster.distrusted:
            raise FleetError(f"device {device_id} was distrusted; run edgeiris fleet reset there, and let it ask again")
        if device_id in roster.devices and roster.devices[device_id].role != role:
            raise FleetError(f"device {device_id} is a {roster.devices[device_id].role}, and a role cannot change")
        if any(device.name == request.name for key, device in roster.devices.items() if key != device_id):
            raise FleetError(f"another device is called {request.name!r}; distrust that one, or choose another name")
        key = Ed25519PublicKey.from_public_bytes(request.public[64:])
        certificate = certificates.of_client(self.identity, device_id, key)
        device = Device(name=request.name, role=role, public=request.public, certificate=certificate)
        self.roster = roster.model_copy(update={"devices": roster.devices | {device_id: device}})

    def find(self, name_or_id: str) -> str:
        for device_id, device in self.roster.devices.items():
            if name_or_id == device.name or name_or_id.replace("-", "").lower() == device_id:
                return device_id
        raise FleetError(f"no trusted device has the name or code {name_or_id!r}; see edgeiris fleet status")

    def distrust(self, device_id: str, honoured: Iterable[str]) -> None:
        devices = dict(self.roster.devices)
        distrusted = self.roster.distrusted | {device_id: devices.pop(device_id)}
        update = {"devices": devices, "distrusted": distrusted, "honoured": self.roster.honoured.union(honoured)}
        self.roster = self.roster.model_copy(update=update)
        self.rotate()

    def withdraw_invitation(self) -> None:
        number = invitation.current_number(self.roster)
        entry = Device(name=f"invitation {number}", role="door", public=b"", certificate="")
        distrusted = self.roster.distrusted | {invitation.user_of(number): entry}
        self.roster = self.roster.model_copy(update={"distrusted": distrusted})

    def rotate(self) -> None:
        self.site_keys.append(os.urandom(32))

    def issue(self) -> bytes:
        """Sign the roster as it now is, and keep it in the file."""
        self.roster = self.roster.model_copy(update={"version": max(self.roster.version + 1, int(time.time()))})
        signed = self.roster.signed(self.identity, self.site_keys)
        saved = {"format": 1, "secret": self.identity.seed.hex(), "roster": b64encode(signed).decode()}
        if self.path:
            with replacing(self.path, 0o600) as file:
                file.write(json.dumps(saved, indent=1).encode())
        return signed
