"""Labelled images, from a manifest or from a folder laid out as the data sets' owners ship them."""

import csv
import io
import re
from dataclasses import dataclass
from pathlib import Path

from edgeiris.errors import EdgeIrisError
from edgeiris.images import images_in
from edgeiris.names import side_in_name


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
    try:
        text = manifest.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise EdgeIrisError(f"{manifest}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise EdgeIrisError(f"{manifest}: not UTF-8 text; save the manifest as CSV UTF-8") from None
    try:
        for delimiter in ",;\t":
            reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
            for row in reader:
                header = [cell.strip().lower() for cell in row]
                if "path" in header and "identity" in header:
                    return _samples(manifest, header, [(reader.line_num, row) for row in reader])
    except csv.Error as error:
        raise EdgeIrisError(f"{manifest}: not a CSV file: {error}") from None
    raise EdgeIrisError(f"{manifest}: no header row; a manifest starts with the column names path,identity")


def _samples(manifest: Path, header: list[str], rows: list[tuple[int, list[str]]]) -> list[Sample]:
    if any(header.count(name) > 1 for name in ("path", "identity", "mask")):
        raise EdgeIrisError(f"{manifest}: a column name appears twice in the header; keep one")
    samples: dict[Path, Sample] = {}
    for line, row in rows:
        cells = [cell.strip() for cell in row]
        if not any(cells) or [cell.lower() for cell in cells] == header or (cells[0][:1] == "#" and not any(cells[1:])):
            continue
        if any(cells[len(header) :]):
            raise EdgeIrisError(f"{manifest}, line {line}: more cells than columns; quote a path that holds a comma")
        fields = dict(zip(header, cells, strict=False))
        for name in ("path", "identity"):
            if not fields.get(name):
                raise EdgeIrisError(f"{manifest}, line {line}: the {name} is missing")
        path, mask = (manifest.parent / fields.get(name, "").replace("\\", "/") for name in ("path", "mask"))
        if path in samples:
            raise EdgeIrisError(f"{manifest}, line {line}: {fields['path']} is listed twice; keep one row")
        samples[path] = Sample(path, fields["identity"], mask if fields.get("mask") else None)
    return list(samples.values())
