"""The `[backup]` section."""

from datetime import time
from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from edgeiris_device.settings import RelativePath, Section


class BackupConfig(Section):
    folder: RelativePath = Path("/media/*/edgeiris-backups")  # a * stands for any name, as a stick's can change
    at: time = time(2)  # in the site's zone
    keep: int = Field(default=7, ge=1, le=1000)

    @field_validator("at", mode="before")
    @classmethod
    def _time_of_day(cls, given: Any) -> time:
        text = str(given).strip()
        try:
            at = time.fromisoformat(text.zfill(5)) if ":" in text else None
        except ValueError:
            at = None
        if not at or at.tzinfo:
            raise ValueError(f'write a time of day such as "02:00", not {text!r}')
        return at
