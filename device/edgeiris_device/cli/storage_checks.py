"""What `doctor` says of the keys, the copies and the audit log."""

from collections.abc import Iterator

from edgeiris.errors import GalleryError
from edgeiris.storage.audit import AuditLog
from edgeiris.storage.database import Database
from edgeiris.storage.keys import is_sealed, sealed, sealing_tpm
from edgeiris_device.access.site import Site
from edgeiris_device.cli.finding import Finding
from edgeiris_device.daemon.retention import days_behind
from edgeiris_device.daemon.sealing import own_keys
from edgeiris_device.transfer.backup import PANEL_KEY

_DAYS_BEHIND = 30


def examine_storage(database: Database) -> Iterator[Finding]:
    yield _keys(database)
    for copy in database.copies.all():
        fate = "it goes once the daemon has run for a day"
        fate = fate if copy == database.copies.before_upgrade else "delete it once all is well"
        yield Finding("copies", "note", f"{copy} holds an earlier gallery; {fate}")
    yield from (Finding("audit", "note", caveat) for caveat in AuditLog(database).caveats())
    if (days := days_behind(database)) > _DAYS_BEHIND:
        advice = "if the clock is right, run edgeiris clock accept"
        yield Finding(
            "audit", "note", f"retention is {days:,.0f} days behind, as it counts only time switched on; {advice}"
        )


def _keys(database: Database) -> Finding:
    keys = own_keys(database.path.parent)
    if not (plain := [key for key in keys if not is_sealed(key)]):
        if database.key_file not in keys:
            return Finding("keys", "note", f"a thief who gets {database.key_file} too can read {_loot(database)}")
        limit = "the disk alone is useless, but a thief who can run programs on this terminal can unseal them"
        if next(AuditLog(database).records(newest_first=True, event="backup"), None):
            return Finding("keys", "ok", f"sealed to the TPM: {limit}")
        return Finding(
            "keys", "note", f"sealed to the TPM: {limit}. If the TPM fails the gallery is lost; make a backup"
        )
    loot = [_loot(database)] * (database.key_file in plain)
    loot += ["the OSDP key, with which to pass for this reader"] * any(key.name == PANEL_KEY for key in plain)
    risk = f"a thief who takes this device or copies its disk gets {'; and '.join(loot) or plain[0]}"
    if not sealing_tpm():
        return Finding("keys", "note", f"not sealed, as no TPM is in use: {risk}. Fit a TPM, or encrypt the disk")
    try:
        sealed(b"")
    except GalleryError as error:
        return Finding("keys", "fail", f"not sealed, as {error}: {risk}")
    return Finding("keys", "note", f"not sealed until the daemon next starts or reloads. Until then, {risk}")


def _loot(database: Database) -> str:
    loot = "every name, card number and eye image, the password hashes and the audit log"
    if role := Site(database).fleet_role():
        loot += ", and the fleet's key" + " with this kiosk's right to enrol at every door" * (role == "kiosk")
    return loot
