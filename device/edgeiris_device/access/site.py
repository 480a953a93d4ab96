"""The rules as the gallery stores them. Every change leaves an audit record."""

import re
import time
from datetime import datetime, timedelta, timezone
from typing import Any
from zoneinfo import ZoneInfo

from edgeiris.errors import EdgeIrisError
from edgeiris.gallery.audit import AuditLog
from edgeiris.gallery.database import Database
from edgeiris.gallery.people import People
from edgeiris_device.access.clock import MARK
from edgeiris_device.access.rules import DEFAULT_GROUP, Access, Rules
from edgeiris_device.door.wiegand import Card


class Site:
    def __init__(self, database: Database) -> None:
        self._database, self._audit, self._people = database, AuditLog(database), People(database)

    def rules(self) -> Rules:
        return Rules.model_validate(self._database.setting("rules") or {"timezone": "UTC"})

    def set_rules(self, rules: Rules) -> None:
        self._change("rules", rules.model_dump(mode="json"), "rules")

    def lockdown(self) -> bool:
        return bool(self._database.setting("lockdown"))

    def set_lockdown(self, on: bool) -> None:
        self._change("lockdown", on, "lockdown" if on else "lockdown_lifted")

    def accept_clock(self) -> None:
        with self._database.writing():
            self._database.set_setting("clock-accepted", time.time())
            self._change(MARK, time.time(), "clock_accepted")

    def clock_accepted(self) -> float | None:
        """Changes when an operator vouches for the clock."""
        accepted: float | None = self._database.setting("clock-accepted")
        return accepted

    def access(self, name: str) -> Access:
        return Access.model_validate(self._people.named(name).details)

    def set_access(self, name: str, changes: dict[str, Any]) -> None:
        """`changes` holds fields of `Access`, with times and the card as text, and None to clear one."""
        changes = dict(changes)
        with self._database.writing():
            known = {DEFAULT_GROUP, *self.rules().groups}
            if unknown := [group for group in changes.get("groups", ()) if group not in known]:
                raise EdgeIrisError(f"the rules have no group {unknown[0]!r}; they have {', '.join(sorted(known))}")
            for key in ("valid_from", "valid_until"):
                if changes.get(key) is not None:
                    changes[key] = self.moment(changes[key], end=key == "valid_until").isoformat()
            if changes.get("card") is not None:
                changes["card"] = str(Card.parse(changes["card"]))
                name_id = self._people.named(name).id
                for other in self._people.all():
                    if other.details.get("card") == changes["card"] and other.id != name_id:
                        raise EdgeIrisError(f"card {changes['card']} belongs to {other.name!r}; clear it there first")
            self._people.update(name, changes)
            access = self.access(name)
            if access.valid_from and access.valid_until and access.valid_from >= access.valid_until:
                raise EdgeIrisError("valid-until must come after valid-from; nothing changed")

    def moment(self, text: str, end: bool = False) -> datetime:
        """An ISO date or time, in the rules' zone, or the machine's while there are none. An end takes in its day."""
        text = text.strip()
        try:
            moment = datetime.fromisoformat(re.sub("Z$", "+00:00", text))
            if end and re.fullmatch(r"[\d-]{8,10}", text):
                moment += timedelta(days=1)
            if moment.tzinfo is None and self._database.setting("rules"):
                moment = moment.replace(tzinfo=ZoneInfo(self.rules().timezone))
            return moment.astimezone(timezone.utc)
        except (ValueError, OverflowError):
            raise EdgeIrisError(f"cannot read the time {text!r}; write 2027-03-31 or 2027-03-31T17:30") from None

    def _change(self, name: str, value: object, event: str) -> None:
        with self._database.writing():
            self._database.set_setting(name, value)
            self._audit.append(event)
