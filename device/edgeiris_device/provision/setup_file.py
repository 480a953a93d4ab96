"""Take the config from the boot partition or from a stick.

Whoever can write to the boot partition owns the terminal anyway, so a changed file there always counts. Anybody can
plug a stick in, and a config can unlock the door, so a stick counts only while the terminal has no config.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from edgeiris.system.files import replacing
from edgeiris_device.config.terminal import read_config
from edgeiris_device.provision.files import put
from edgeiris_device.settings import ConfigError

CONFIG = "etc/edgeiris/door.toml"
_TAKEN = "etc/edgeiris/boot-file.sha256"  # so that an edit of the config outlasts the next boot
_NAMES = ("edgeiris.toml", "edgeiris.toml.txt")  # Notepad adds the ending, and Windows hides it


def on_sticks(root: Path) -> list[Path]:
    return _found(*root.glob("media/*"))


def take(root: Path, sticks: list[Path], group: int) -> Path | None:
    """`sticks` is from `on_sticks`. Returns the file that became the config, if one did.

    Only `group` may read the config, as it may hold an invitation.
    """
    config = root / CONFIG
    on_boot = _found(root / "boot", root / "boot/firmware")
    files = on_boot or ([] if config.exists() else sticks)
    if not files:
        return None
    if len(files) > 1:
        raise ConfigError(f"{files[0]} and {files[1]} are both setup files; keep one of the two")
    content = files[0].read_bytes()
    digest = hashlib.sha256(content).hexdigest()
    if config.exists() and (root / _TAKEN).exists() and (root / _TAKEN).read_text() == digest:
        return None
    read_config(files[0])
    with replacing(config, 0o640) as file:
        os.fchown(file.fileno(), -1, group)
        file.write(content)
    put(root / _TAKEN, digest)
    return files[0]


def _found(*folders: Path) -> list[Path]:
    files = []
    for folder in folders:
        with suppress(OSError):  # a stick may be pulled at any moment
            files += [own for own in folder.iterdir() if own.name.lower() in _NAMES and own.is_file()]
    return sorted(files)
