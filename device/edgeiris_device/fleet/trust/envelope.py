"""What a device sends: encrypted under the newest site key, then signed. Only its site and author can be read."""

import hashlib
import os
import struct
from typing import Any

from cryptography.exceptions import InvalidSignature, InvalidTag
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from edgeiris_device.fleet.trust.identity import FleetError
from edgeiris_device.fleet.trust.member import Member

# What is inside.
CHANGE = 1  # a change record
CONTENTS = 2  # the list at the head of a file
LOG = 3  # some of a device's audit records
RECEIPT = 4  # how much of a device's log a kiosk holds
STATE = 5  # how a device is, and what came of commands
COMMAND = 6  # for one door, once
DOOR_SETTINGS = 7  # what a kiosk has set for doors
_FROM_KIOSKS = (CHANGE, RECEIPT, COMMAND, DOOR_SETTINGS)
LARGEST = 64 << 20  # bytes
_MAGIC = b"EIRC"
_VERSION = 1
_HEADER = struct.Struct(">4sBB10s10s6s12s")  # magic, version, inside, site, author, key, nonce
_SIGNATURE = 64  # bytes
_TAG = 16  # bytes


class Distrusted(FleetError):
    """The author was distrusted, and this is not among the records that still count."""


def id_of(wire: bytes) -> str:
    return hashlib.sha256(wire).hexdigest()[:32]


def seal(member: Member, inside: int, content: bytes) -> bytes:
    name, key = list(member.keys_by_name.items())[-1]
    nonce = os.urandom(12)
    header = _HEADER.pack(_MAGIC, _VERSION, inside, bytes.fromhex(member.site), bytes.fromhex(member.id), name, nonce)
    signed = header + AESGCM(key).encrypt(nonce, content, header)
    return signed + member.signer.sign(signed)


def inside_of(wire: bytes) -> int:
    """What it claims to hold."""
    return int(_header(wire)[2])


def is_void(member: Member, wire: bytes) -> bool:
    author = _header(wire)[4].hex()
    return author in member.roster.distrusted and member.roster.voids(author, id_of(wire))


def author_of(member: Member, inside: int, wire: bytes, void_too: bool = False) -> str:
    """The trusted device that signed this. Some kinds count only from a kiosk."""
    _, version, holds, site, raw_author, _, _ = _header(wire)
    author = str(raw_author.hex())
    roster = member.roster
    if version != _VERSION:
        raise FleetError(f"a record of format {version}, and this release reads {_VERSION}; upgrade edgeiris")
    if site.hex() != member.site:
        raise FleetError("a record of another site")
    if is_void(member, wire) and not void_too:
        raise Distrusted(f"a record of {member.name_of(author)!r}, which is distrusted")
    device = roster.devices.get(author) or roster.distrusted.get(author)
    if not device or holds != inside or (inside in _FROM_KIOSKS and device.role != "kiosk"):
        raise FleetError(f"a record of {author}, which is not a kiosk that this device knows")
    try:
        Ed25519PublicKey.from_public_bytes(device.public[:32]).verify(wire[-_SIGNATURE:], wire[:-_SIGNATURE])
    except InvalidSignature:
        raise FleetError("a record that was altered or forged") from None
    return author


def content_of(member: Member, wire: bytes) -> bytes:
    """Decrypt a record. Its author must have been checked with `author_of`."""
    *_, name, nonce = _header(wire)
    try:
        return AESGCM(member.keys_by_name[name]).decrypt(nonce, wire[_HEADER.size : -_SIGNATURE], wire[: _HEADER.size])
    except (KeyError, InvalidTag):
        raise FleetError("a record under a site key that this device has not been given") from None


def _header(wire: bytes) -> tuple[Any, ...]:
    if not _HEADER.size + _TAG + _SIGNATURE <= len(wire) <= LARGEST or not wire.startswith(_MAGIC):
        raise FleetError("not a change record")
    return _HEADER.unpack_from(wire)
