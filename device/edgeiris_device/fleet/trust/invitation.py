"""An invitation: one login at the broker, shared by every newcomer, that can ask to join and can do nothing else.

The names here hold a plus sign. Mosquitto gives such a user none of the access list's patterns, which are the devices'
rights, so a broker that has not been told of an invitation lets it do nothing.
"""

from __future__ import annotations

import ssl
import struct
from dataclasses import dataclass, field

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from edgeiris_device.fleet.trust import certificates
from edgeiris_device.fleet.trust.certificates import Login
from edgeiris_device.fleet.trust.identity import FleetError, Identity
from edgeiris_device.fleet.trust.roster import Roster

_PREFIX = "invitation+"
_VERSION = 1
_HEADER = struct.Struct(">BI32sH")  # version, number, key, the length of the first certificate


@dataclass(frozen=True)
class Invitation:
    number: int
    login: Login = field(repr=False)

    @classmethod
    def issue(cls, authority: Identity, roster: Roster) -> Invitation:
        """The site's present one, with the same key each time."""
        number = current_number(roster)
        key = authority.key(name := user_of(number))
        return cls(number, Login(key, certificates.of_client(authority, name, key.public_key()), roster.certificate))

    @classmethod
    def unpack(cls, content: bytes) -> Invitation:
        if content[0] != _VERSION or len(content) < _HEADER.size:
            raise FleetError("the invitation is from a newer release; upgrade edgeiris")
        _, number, key, length = _HEADER.unpack_from(content)
        rest = content[_HEADER.size :]
        own, authority = map(ssl.DER_cert_to_PEM_cert, (rest[:length], rest[length:]))
        return cls(number, Login(Ed25519PrivateKey.from_private_bytes(key), own, authority))

    def pack(self) -> bytes:
        own, authority = map(ssl.PEM_cert_to_DER_cert, (self.login.certificate, self.login.authority))
        return _HEADER.pack(_VERSION, self.number, self.login.key.private_bytes_raw(), len(own)) + own + authority


def current_number(roster: Roster) -> int:
    """A withdrawn invitation stands among the distrusted devices, where every release keeps it and passes it on."""
    return 1 + sum(map(is_invitation, roster.distrusted))


def is_invitation(user: str) -> bool:
    return user.startswith(_PREFIX)


def user_of(number: int) -> str:
    return f"{_PREFIX}{number}"


def reception_user(kiosk: str) -> str:
    """A kiosk's second login, with which it hears requests."""
    return f"reception+{kiosk}"
