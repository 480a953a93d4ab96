"""Point the terminal's own browser, where it has one, at the daemon's page and at nothing else."""

import hashlib
import json
from base64 import b64encode
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from edgeiris_device.config.terminal import Config
from edgeiris_device.provision.files import put

UNIT = "edgeiris-screen.service"
_ARGUMENTS = "run/edgeiris-screen.env"  # the unit does not start without it
_POLICY = "etc/chromium/policies/managed/edgeiris-address.json"


def point_at(root: Path, served_on: str, config: Config) -> bool:
    """True if the browser must be restarted."""
    if not config.web or not (root / "etc/systemd/system" / UNIT).exists():
        return False
    site = served_on.replace("//0.0.0.0:", "//127.0.0.1:").replace("//[::]:", "//[::1]:")
    arguments = [f"{site}/door" if config.has_door else f"{site}/"]
    if config.web.certificate:  # it may be self-signed, and names the terminal as other machines know it
        key = x509.load_pem_x509_certificates(config.web.certificate.read_bytes())[0].public_key()
        digest = hashlib.sha256(key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)).digest()
        arguments.append(f"--ignore-certificate-errors-spki-list={b64encode(digest).decode()}")
    put(root / _POLICY, json.dumps({"URLAllowlist": [site]}))
    return put(root / _ARGUMENTS, f"PAGE={' '.join(arguments)}\n")
