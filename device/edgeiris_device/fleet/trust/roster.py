"""The roster: which devices a site trusts, with the site keys sealed to each. Only the authority can sign one."""

from __future__ import annotations

from typing import Annotated, Literal

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from edgeiris_device.fleet.trust.identity import FleetError, Identity, short_id
from edgeiris_device.sealed_box import EPHEMERAL_KEY_BYTES, cipher_for, cipher_from

Role = Literal["kiosk", "door"]
_MAGIC = b"EIRP\x01"
_PUBLIC = 96  # bytes
_SIGNATURE = 64
_KEY = 32
_PURPOSE = b"edgeiris site keys"


class _Model(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", ser_json_bytes="base64", val_json_bytes="base64")


class Request(_Model):
    """What a device says of itself to be paired. It holds no secret."""

    format: Literal[1] = 1
    name: Annotated[str, Field(min_length=1, max_length=60)]
    public: Annotated[bytes, Field(min_length=_PUBLIC, max_length=_PUBLIC)]


class JoinRequest(_Model):
    """The same over the broker, from a stranger. Its name and its hardware are only what it claims."""

    model_config = ConfigDict(extra="ignore")

    public: Annotated[bytes, Field(min_length=_PUBLIC, max_length=_PUBLIC)]
    name: Annotated[str, Field(max_length=60)] | None = None
    hardware: Annotated[str, Field(pattern="^[0-9A-Za-z: ]{0,80}$")] = ""

    @model_validator(mode="after")
    def _usable(self) -> JoinRequest:
        if self.name and not self.name.isprintable():
            raise ValueError("its name is not one line of text")
        cipher_for(self.public[32:64], _PURPOSE)  # raises for a key to which nothing can be sealed
        return self


class Device(_Model):
    name: str
    role: Role
    public: bytes
    certificate: str  # for the broker


class Roster(_Model):
    version: int
    certificate: str  # the authority's, which the broker's must chain to
    devices: dict[str, Device]  # by id
    distrusted: dict[str, Device] = {}
    honoured: frozenset[str] = frozenset()  # those records of distrusted kiosks that still count
    keys: dict[str, bytes] = {}  # every site key so far, oldest first, sealed to each device and to the authority

    def voids(self, author: str, record_id: str) -> bool:
        return author in self.distrusted and record_id not in self.honoured

    def site_keys(self, holder: Identity) -> list[bytes]:
        """Empty for a device that is not on the roster."""
        if not (sealed := self.keys.get(holder.id)):
            return []
        ephemeral_key, encrypted = sealed[:EPHEMERAL_KEY_BYTES], sealed[EPHEMERAL_KEY_BYTES:]
        ring = cipher_from(ephemeral_key, holder.box, _PURPOSE).decrypt(bytes(12), encrypted, None)
        return [ring[at : at + _KEY] for at in range(0, len(ring), _KEY)]

    def signed(self, authority: Identity, site_keys: list[bytes]) -> bytes:
        keys = {}
        for public in (authority.public, *(device.public for device in self.devices.values())):
            ephemeral_key, cipher = cipher_for(public[32:64], _PURPOSE)
            keys[short_id(public)] = ephemeral_key + cipher.encrypt(bytes(12), b"".join(site_keys), None)
        content = _MAGIC + authority.public + self.model_copy(update={"keys": keys}).model_dump_json().encode()
        return content + authority.signer.sign(content)


def read_roster(signed: bytes, site: str) -> Roster:
    """`site` is the id of the only authority that is believed."""
    public = signed[len(_MAGIC) :][:_PUBLIC]
    if not signed.startswith(_MAGIC):
        raise FleetError("the roster is damaged, or from a newer release")
    if short_id(public) != site:
        raise FleetError(f"the roster is that of another site than {site}")
    try:
        Ed25519PublicKey.from_public_bytes(public[:32]).verify(signed[-_SIGNATURE:], signed[:-_SIGNATURE])
        return Roster.model_validate_json(signed[len(_MAGIC) + _PUBLIC : -_SIGNATURE])
    except (InvalidSignature, ValidationError):
        raise FleetError("the roster was altered or damaged") from None
