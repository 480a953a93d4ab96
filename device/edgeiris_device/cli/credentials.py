"""Keys that systemd hands to the service alone, which no command can read."""

import re
from contextlib import suppress
from pathlib import Path

from edgeiris.storage.keys import KEY_NAME, named_key_file

SERVICE_HOME = Path("/var/lib/edgeiris")
DROP_INS = Path("/etc/systemd/system/edgeiris.service.d")
_CREDENTIALS = Path("/run/credentials")


def only_service_has_gallery_key(home: Path, key_file: Path | None, daemon_has_gallery: bool) -> bool:
    if named_key_file(key_file) or (home / KEY_NAME).exists():
        return False
    return daemon_has_gallery or (home == SERVICE_HOME and _unit_loads(KEY_NAME))


def is_credential(path: Path) -> bool:
    return path.is_relative_to(_CREDENTIALS) and _unit_loads(path.name)


def _unit_loads(name: str) -> bool:
    setting = rf"(?m)^\s*(Load|Set|Import)Credential(Encrypted)?\s*=\s*{re.escape(name)}\b"
    for file in DROP_INS.glob("*.conf"):
        with suppress(OSError):
            if re.search(setting, file.read_text(errors="replace")):
                return True
    return False
