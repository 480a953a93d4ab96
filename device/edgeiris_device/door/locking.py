"""Lock the door from outside the daemon, from the notes that `last_relay` leaves.

A door stands open until this has run, so the usual path imports next to nothing.
"""

import fcntl
import json
import os
from types import SimpleNamespace

from edgeiris_device.hardware.drivers.locking import lock_once

DRIVEN = "relay.json"  # the settings of the relay in use, until it has been left locked
CONFIGURED = "run/configured-relay.json"  # those in the config, with the text from which they were read
_CLAIM = "run/relay.claim"  # a daemon holds a shared lock on it, and this command an exclusive one
_LONGEST = 1 << 20  # bytes; a longer config is refused
_KEYS = {
    "lcus": {"port", "channel"},
    "modbus": {"port", "channel", "baud", "parity", "address", "board"},
    "gpio": {"chip", "line", "active"},
}


def lock(home: str, config_file: str) -> str:
    """Lock the relay that a killed daemon was driving, or else the config's. Gives `locked`, `none` or `daemon`."""
    handle = claim(home)
    try:
        if handle is not None and not _alone(handle):
            return "daemon"
        relay = _settings(_note(home, DRIVEN)) or configured(home, config_file)
        if relay:
            lock_once(relay)
        forget(home)
        return "locked" if relay else "none"
    finally:
        if handle is not None:
            os.close(handle)


def claim(home: str | os.PathLike[str]) -> int | None:
    """Wait out any `lock`, and keep later ones off the relay until the handle is closed. None on a failed disk."""
    try:
        handle = os.open(os.path.join(home, _CLAIM), os.O_RDONLY | os.O_CREAT, 0o644)
    except OSError:
        return None
    fcntl.flock(handle, fcntl.LOCK_SH)
    return handle


def forget(home: str | os.PathLike[str]) -> None:
    try:
        os.unlink(os.path.join(home, DRIVEN))
    except OSError:
        return


def configured(home: str, config_file: str) -> SimpleNamespace | None:
    """The config's relay. The note serves only while the file is the same, as old settings might unlock the door."""
    note, source = _note(home, CONFIGURED), source_of(config_file)
    relay = _settings(note.get("relay"))
    if source and note.get("source") == source and (relay or note.get("relay", "missing") is None):
        return relay
    from edgeiris_device.door.last_relay import note_config

    return _settings(note_config(home, config_file))


def source_of(config_file: str) -> list[str] | None:
    """Its place counts too, as relative paths start there."""
    try:
        with open(config_file, "rb") as file:
            return [os.path.abspath(config_file), file.read(_LONGEST).hex()]
    except OSError:
        return None


def _alone(handle: int) -> bool:
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _note(home: str, name: str) -> dict[str, object]:
    try:
        with open(os.path.join(home, name), "rb") as file:
            note = json.loads(file.read())
    except (OSError, ValueError):
        return {}
    return note if isinstance(note, dict) else {}


def _settings(noted: object) -> SimpleNamespace | None:
    """None if they are missing or damaged."""
    if not isinstance(noted, dict) or noted.get("unlocks_when") not in ("on", "off"):
        return None
    keys = _KEYS.get(str(noted.get("type")))
    whole = keys and keys <= noted.keys() and noted.get("active", "high") in ("high", "low")
    return SimpleNamespace(**noted) if whole else None
