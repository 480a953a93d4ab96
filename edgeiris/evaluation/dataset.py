"""Labelled images, from a manifest or from a folder laid out as the data sets' owners ship them."""

import re
from dataclasses import dataclass
from pathlib import Path

from edgeiris.errors import EdgeIrisError
from edgeiris.formats.images import images_in
from edgeiris.formats.names import side_in_name
from edgeiris.formats.tables import read_table


@dataclass(frozen=True)
class Sample:
    path: Path
    identity: str  # one eye
    mask: Path | None = None

    @property
    def subject(self) -> str:
        """The person: the identity without a closing L, R, left or right."""
        return re.sub(r"(?i)((?<=\d)|[-_/ ])(l|r|left|right)$", "", self.identity)


def read_dataset(source: Path) -> list[Sample]:
    samples = _read_folder(source) if source.is_dir() else _read_manifest(source)
    if not samples:
        raise EdgeIrisError(f"{source}: no images are listed there")
    return samples


def _read_folder(folder: Path) -> list[Sample]:
    """An eye is a folder of images, split by the side in the file's name where one folder holds both eyes."""
    samples = []
    for path in images_in(folder, "**/*"):
        parents = list(path.relative_to(folder).parts[:-1])
        if session := re.fullmatch(r"(\d{3})_[12]_\d", path.stem):  # CASIA 1.0: eye_session_number
            parents = [session[1]]
        elif not parents:
            prefix = re.fullmatch(r"(S\d{4})[LR]\d\d|(.+)[-_ ]\d+", path.stem)
            if not prefix:
                raise EdgeIrisError(f"{path}: cannot tell whose eye this is; give each eye a folder, or use a manifest")
            parents = [prefix[1] or prefix[2]]
        side = side_in_name(path.name)
        named = re.search(r"(?i)(^|[\d_ -])(l|r|left|right)$", parents[-1])
        samples.append(Sample(path, "/".join(parents if named or not side else [*parents, side])))
    return samples


def _read_manifest(manifest: Path) -> list[Sample]:
    samples: dict[Path, Sample] = {}
    for row in read_table(manifest, {name: name for name in ("path", "identity", "mask")}, ["path", "identity"]).rows():
        place, cells = f"{manifest}, line {row.line}", row.cells
        if row.overflows:
            raise EdgeIrisError(f"{place}: more cells than columns; quote a path that holds a comma")
        for name in ("path", "identity"):
            if name not in cells:
                raise EdgeIrisError(f"{place}: the {name} is missing")
        path, mask = (manifest.parent / cells.get(name, "").replace("\\", "/") for name in ("path", "mask"))
        if path in samples:
            raise EdgeIrisError(f"{place}: {cells['path']} is listed twice; keep one row")
        samples[path] = Sample(path, cells["identity"], mask if "mask" in cells else None)
    return list(samples.values())
