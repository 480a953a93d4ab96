"""TLS certificates under the site's authority. They never expire: the roster ends a device's trust, not its clock."""

import ipaddress
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timezone

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from edgeiris_device.fleet.trust.identity import Identity


@dataclass(frozen=True)
class Login:
    """What a client needs at the broker. The certificates are PEM."""

    key: Ed25519PrivateKey = field(repr=False)
    certificate: str
    authority: str  # which the broker's certificate must chain to

    @property
    def user(self) -> str:
        subject = x509.load_pem_x509_certificate(self.certificate.encode()).subject
        return str(subject.get_attributes_for_oid(NameOID.COMMON_NAME)[0].value)


def of_authority(authority: Identity) -> str:
    usage = x509.KeyUsage(False, False, False, False, False, True, True, False, False)  # signs certificates
    public = authority.key("tls").public_key()
    return _issued(authority, _issuer(authority), public, x509.BasicConstraints(True, 0), usage)


def of_client(authority: Identity, name: str, public: Ed25519PublicKey) -> str:
    """The broker takes `name` for the client's user name."""
    return _issued(authority, name, public, x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH]))


def of_broker(authority: Identity, hosts: Sequence[str], public: Ed25519PublicKey) -> str:
    usage = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])
    return _issued(authority, "broker", public, usage, x509.SubjectAlternativeName(map(_host, hosts)))


def pem(key: Ed25519PrivateKey) -> str:
    return key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode()


def _host(text: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(text))
    except ValueError:
        return x509.DNSName(text.encode("idna").decode())


def _issuer(authority: Identity) -> str:
    return f"edgeiris site {authority.id}"


def _issued(authority: Identity, name: str, public: Ed25519PublicKey, *extensions: x509.ExtensionType) -> str:
    key = authority.key("tls")
    issuer, subject = (x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, own)]) for own in (_issuer(authority), name))
    span = datetime(1970, 1, 1, tzinfo=timezone.utc), datetime(9999, 12, 31, tzinfo=timezone.utc)
    builder = x509.CertificateBuilder(issuer, subject, public, x509.random_serial_number(), *span)
    for extension in (
        *extensions,
        x509.SubjectKeyIdentifier.from_public_key(public),
        x509.AuthorityKeyIdentifier.from_issuer_public_key(key.public_key()),
    ):
        builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
    return builder.sign(key, None).public_bytes(Encoding.PEM).decode()
