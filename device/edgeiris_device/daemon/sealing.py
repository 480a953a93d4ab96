"""Seal the keys that were made before the device had a TPM, or by a release that did not seal them."""

import logging
import threading
from pathlib import Path

from edgeiris.errors import GalleryError
from edgeiris.storage.keys import KEY_NAME, seal_in_place, sealing_tpm
from edgeiris_device.hardware import osdp

_log = logging.getLogger(__name__)


def own_keys(home: Path) -> list[Path]:
    """Those that this program keeps, as against those that an option or a link names."""
    found = (
        key for place in ("", "before-*/") for name in (KEY_NAME, osdp.KEY_NAME) for key in home.glob(place + name)
    )
    return [key for key in found if not key.is_symlink()]


def seal_soon(home: Path) -> None:
    """On a thread of its own, as a failing TPM can take minutes to answer."""
    if sealing_tpm():
        threading.Thread(target=seal, args=(home,), name="sealing", daemon=True).start()


def seal(home: Path) -> None:
    for key in own_keys(home):
        try:
            if seal_in_place(key):
                _log.warning("%s: is now sealed to this device's TPM; if that fails, only a backup will help", key)
        except (GalleryError, OSError) as error:
            _log.warning("%s: stays unsealed: %s", key, error)
