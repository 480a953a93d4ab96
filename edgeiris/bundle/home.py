"""The folder that holds a device's state, and which model bundle is in use there."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from pathlib import Path

from edgeiris.errors import BundleError
from edgeiris.system.files import replacing
from edgeiris.system.places import home_folder

PACKAGED = Path(__file__).parent / "models"


@dataclass(frozen=True)
class Home:
    folder: Path  # also the gallery's

    @classmethod
    def find(cls, named: str | os.PathLike[str] | None = None) -> Home:
        return cls(Path(home_folder(named)))

    @property
    def engines(self) -> Path:
        return self.folder / "engines"

    @property
    def checked(self) -> Path:
        """An empty file for each bundle whose strangers kept the promise on this device. No backup holds these."""
        return self.folder / "checked"

    @property
    def bundles(self) -> Path:
        return self.folder / "bundles"

    def history(self) -> list[str | None]:
        """The ids of the bundle in use and, if there was one, of the one before it. None is the packaged bundle."""
        path = self.bundles / "in-use.json"
        try:
            ids = json.loads(path.read_bytes())
            if not (isinstance(ids, list) and ids and all(name is None or name.isalnum() for name in ids)):
                raise ValueError
        except (FileNotFoundError, NotADirectoryError):
            return [None]
        except (ValueError, AttributeError):
            raise BundleError(f"{path}: damaged; delete it and install the bundle again") from None
        return ids

    def record(self, history: list[str | None]) -> None:
        with replacing(self.bundles / "in-use.json") as file:
            file.write(json.dumps(history).encode())

    def bundle_folder(self, back: int = 0) -> Path:
        name = self.history()[back]
        return self.bundles / name if name else PACKAGED
