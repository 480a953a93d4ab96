"""The site's facility code, which makes a card of a bare badge number."""

import re

from edgeiris.errors import EdgeIrisError
from edgeiris.storage.audit import AuditLog
from edgeiris.storage.database import Database
from edgeiris.storage.fleet.local_changes import LocalChanges
from edgeiris.storage.fleet.schema import SITE
from edgeiris.storage.settings import Setting
from edgeiris_device.access.site import Site
from edgeiris_device.hardware.wiegand import Card

FACILITY = Setting[str | None]("facility", None)  # BITS:FACILITY


def facility_code(text: str) -> str:
    """As it is stored. With no bits, it is of the common format of 26."""
    if not (parts := re.fullmatch(r"(?:(26|34|37):)?(\d{1,9})", text.replace(" ", ""))):
        raise EdgeIrisError(f"a facility code is a number such as 123, or 34:123 for 34 or 37 bits; not {text!r}")
    card = Card.parse(f"{parts[1] or 26}:{parts[2]}:0")
    return f"{card.bits}:{card.facility}"


def set_facility(database: Database, code: str) -> None:
    with database.writing():
        if database.setting(FACILITY) != code:
            database.set_setting(FACILITY, code)
            AuditLog(database).change("facility", code=code)
            if Site(database).fleet_role():
                LocalChanges(database).insist(SITE, [FACILITY.name])
