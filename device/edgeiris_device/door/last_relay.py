"""The notes from which `edgeiris lock` works quickly, and even if the config has since been broken."""

import json
from contextlib import suppress
from pathlib import Path

from edgeiris.system.files import replacing
from edgeiris_device.config.terminal import read_config
from edgeiris_device.door.locking import CONFIGURED, DRIVEN, forget, source_of
from edgeiris_device.hardware.relays.relay import RelayConfig


def remember(home: Path, relay: RelayConfig | None) -> None:
    if not relay or not _write(home / DRIVEN, relay.model_dump(mode="json")):
        forget(home)


def note_config(home: str, config_file: str) -> dict[str, object] | None:
    """Check the whole config, and give its relay's settings."""
    source = source_of(config_file)
    relay = read_config(Path(config_file)).relay
    settings = relay.model_dump(mode="json") if relay else None
    if source_of(config_file) == source:  # or it was saved meanwhile
        _write(Path(home, CONFIGURED), {"source": source, "relay": settings})
    return settings


def _write(path: Path, note: object) -> bool:
    with suppress(OSError):  # a full disk must not stop the exit button
        path.parent.mkdir(mode=0o700, exist_ok=True)
        with replacing(path, 0o600) as file:
            file.write(json.dumps(note).encode())
        return True
    return False
