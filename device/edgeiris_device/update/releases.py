"""The installed releases, and the three links that say which is which.

`current` runs. `previous` ran before it. `trial` exists only until an update has passed or been undone, and points to
the release to go back to.
"""

import json
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import edgeiris
from edgeiris.errors import EdgeIrisError
from edgeiris.system.files import flush, scratch, sweep

_BUILD = "[0-9a-f]{16}"  # a release's id, and the name of its folder
_MANIFEST = "release.json"


class UpdateError(EdgeIrisError):
    pass


@dataclass(frozen=True)
class Releases:
    root: Path = Path("/")

    @property
    def folder(self) -> Path:
        return self.root / "opt/edgeiris"

    @property
    def home(self) -> Path:
        return self.root / "var/lib/edgeiris"

    @property
    def config(self) -> Path:
        """Until there is one, no daemon runs."""
        return self.root / "etc/edgeiris/door.toml"

    @property
    def signers(self) -> Path:
        return self.root / "etc/edgeiris/allowed-signers"

    def linked(self, name: str) -> Path | None:
        link = self.folder / name
        return self.folder / os.readlink(link) if link.is_symlink() and link.exists() else None

    def current(self) -> Path:
        if not (release := self.linked("current")):
            raise UpdateError(f"{self.folder}: no release is installed here; begin with systemd/install.py")
        return release

    def begin_trial(self) -> None:
        (self.folder / "trial").symlink_to(self.current().name)
        flush(self.folder)

    def relink(self, name: str, new_name: str | None) -> None:
        """Rename a link, or delete it."""
        if new_name:
            (self.folder / name).replace(self.folder / new_name)
        else:
            (self.folder / name).unlink()
        flush(self.folder)

    def prune(self) -> None:
        """Delete the releases that no link names. Under its own name, one is always whole."""
        sweep(self.folder)
        kept = {*map(self.linked, ("current", "previous", "trial"))}
        for release in list(self.folder.iterdir()):
            if re.fullmatch(_BUILD, release.name) and release not in kept:
                with scratch(self.folder) as bin_:
                    shutil.move(release, bin_)
                    flush(self.folder)


def version_of(release: Path) -> str:
    return str(json.loads((release / _MANIFEST).read_bytes())["version"])


def name_of(release: Path) -> str:
    return f"{version_of(release)} (build {release.name})"


def running() -> str:
    """The release that this code belongs to."""
    release = Path(edgeiris.__file__).resolve().parents[1]
    if not (release / _MANIFEST).exists():
        return str(edgeiris.__version__)
    way_back = release.with_name("trial")
    return name_of(release) + ", on trial" * (way_back.exists() and way_back.resolve() != release)


def is_older(version: str, than: str) -> bool:
    return _rank(version) < _rank(than)


def _rank(version: str) -> tuple[list[int], int, list[int]]:
    """A wheel's name spells a version in one way only: 1.2.dev1, 1.2a1, 1.2b1, 1.2rc1, 1.2, 1.2.post1."""
    numbers, stage, rest = re.findall(r"^([\d.]*\d)\.?([a-z]*)([^+]*)", version)[0]
    stages = ("dev", "a", "b", "rc", "", "post")
    padded = [*map(int, numbers.split(".")), 0, 0, 0][:4]
    return padded, stages.index(stage), [*map(int, re.findall(r"\d+", rest))]
