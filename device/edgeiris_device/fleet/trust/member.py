"""This device's place in a site, as its gallery stores it."""

from __future__ import annotations

import hashlib
from base64 import b64decode, b64encode
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypedDict

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from edgeiris.storage.database import Database
from edgeiris.storage.settings import Setting
from edgeiris_device.fleet.trust.certificates import Login
from edgeiris_device.fleet.trust.identity import FleetError, Identity
from edgeiris_device.fleet.trust.roster import Role, Roster, read_roster


class _Membership(TypedDict):
    site: str
    roster: str  # base64
    keys: list[str]  # hex


_IDENTITY = Setting[str]("fleet-identity", "")  # the seed of this device's keys, in hex
_MEMBERSHIP = Setting[_Membership | None]("fleet-membership", None)


@dataclass(frozen=True)
class Member:
    identity: Identity
    site: str
    signed_roster: bytes = field(repr=False)
    site_keys: tuple[bytes, ...] = field(repr=False)  # a distrusted device keeps those that it had

    @classmethod
    def load(cls, database: Database) -> Member:
        if not (saved := database.setting(_MEMBERSHIP)):
            raise FleetError("this device is in no site; see edgeiris fleet init, or fleet request")
        keys = tuple(map(bytes.fromhex, saved["keys"]))
        return cls(own_identity(database), saved["site"], b64decode(saved["roster"]), keys)

    @staticmethod
    def forget(database: Database) -> None:
        database.set_setting(_MEMBERSHIP, None)

    def save(self, database: Database) -> None:
        roster = b64encode(self.signed_roster).decode()
        keys = [key.hex() for key in self.site_keys]
        database.set_setting(_MEMBERSHIP, _Membership(site=self.site, roster=roster, keys=keys))

    @cached_property
    def id(self) -> str:
        return self.identity.id

    @cached_property
    def signer(self) -> Ed25519PrivateKey:
        return self.identity.signer

    @cached_property
    def roster(self) -> Roster:
        return read_roster(self.signed_roster, self.site)

    @cached_property
    def keys_by_name(self) -> dict[bytes, bytes]:
        return {hashlib.sha256(key).digest()[:6]: key for key in self.site_keys}

    @property
    def role(self) -> Role | None:
        """None once it is distrusted."""
        device = self.roster.devices.get(self.id)
        return device.role if device else None

    @property
    def login(self) -> Login:
        own = (self.roster.distrusted | self.roster.devices)[self.id]
        return Login(self.identity.key("tls"), own.certificate, self.roster.certificate)

    def name_of(self, device: str) -> str:
        return (self.roster.distrusted | self.roster.devices)[device].name


def own_identity(database: Database, renew: bool = False) -> Identity:
    if renew or not database.setting(_IDENTITY):
        with database.writing():
            if renew or not database.setting(_IDENTITY):
                database.set_setting(_IDENTITY, Identity().seed.hex())
    return Identity(bytes.fromhex(database.setting(_IDENTITY)))
