"""A model bundle: a folder with the three networks, their calibration, self-test vectors and the data's terms."""

from __future__ import annotations

import hashlib
import io
import json
import os
import shutil
import tempfile
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from edgeiris.arrays import Array
from edgeiris.bundle.home import PACKAGED
from edgeiris.bundle.networks import NETWORKS
from edgeiris.errors import BundleError
from edgeiris.matching.calibration import Calibration
from edgeiris.system.files import replacing

FORMAT = 2  # format 1, but for a stiffness in the calibration
INDEX, SELF_TEST, WEIGHTS = "bundle.json", "selftest.npz", "weights.npz"
_TEMPLATE_LAYOUT = b"2"  # raise this when locating, unwrapping or packing changes, so that galleries re-derive


@dataclass(frozen=True)
class Bundle:
    files: dict[str, bytes] = field(repr=False)
    terms: tuple[str, ...]  # of the data that the networks were trained on
    calibration: Calibration | None
    provenance: dict[str, object]  # how it was made

    @classmethod
    def load(cls, folder: str | os.PathLike[str] = PACKAGED) -> Bundle:
        """Read a bundle, checking its index and every file against their hashes."""
        folder = Path(folder)
        try:
            index = json.loads((folder / INDEX).read_bytes())
            if index["format"] > FORMAT:
                raise BundleError(f"{folder}: bundle format {index['format']} is newer than this release; upgrade it")
            bundle = cls(
                {name: (folder / name).read_bytes() for name in index["files"] if name == Path(name).name},
                tuple(index["terms"]),
                index["calibration"] and Calibration.from_fields(index["calibration"]),
                index["provenance"],
            )
            needed = {SELF_TEST, *(f"{network}.onnx" for network in NETWORKS), *index["files"]}
            damaged = [name for name in sorted(needed) if bundle.hashes.get(name) != index["files"][name]]
            if damaged or bundle.id != index["id"]:
                name = damaged[0] if damaged else INDEX
                raise BundleError(f"{folder / name}: does not match its hash; copy the bundle again")
        except OSError as error:
            raise BundleError(f"{error.filename}: {error.strerror}; is {folder} a whole model bundle?") from None
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise BundleError(f"{folder / INDEX}: damaged ({error!r}); copy the bundle again") from None
        return bundle

    def save(self, folder: Path) -> None:
        """Write the bundle so that `folder` never holds a part of one. Replaces only another bundle."""
        check_destination(folder)
        folder = folder.resolve()
        folder.parent.mkdir(parents=True, exist_ok=True)
        version = FORMAT if self.calibration and self.calibration.stiffness else 1
        index = json.dumps({"format": version, "id": self.id, **self._index()}, indent=1) + "\n"
        with tempfile.TemporaryDirectory(prefix=".draft-", dir=folder.parent) as scratch:
            draft = Path(scratch, "new")
            draft.mkdir()
            for name, content in {**self.files, INDEX: index.encode()}.items():
                with replacing(draft / name) as file:
                    file.write(content)
            if folder.exists():
                shutil.move(folder, Path(scratch, "old"))
            draft.rename(folder)

    @cached_property
    def hashes(self) -> dict[str, str]:
        return {name: hashlib.sha256(content).hexdigest() for name, content in sorted(self.files.items())}

    @cached_property
    def id(self) -> str:
        return _short_hash(json.dumps(self._index(), sort_keys=True).encode())

    @cached_property
    def template_model(self) -> str:
        """Equal for two bundles that make the same templates."""
        return _short_hash(_TEMPLATE_LAYOUT + (self.hashes["locator.onnx"] + self.hashes["encoder.onnx"]).encode())

    @property
    def knows_rooms(self) -> bool:
        """Whether the networks last learnt from eyes that mirror a room, as drawn ones do."""
        return self.provenance.get("rooms") is True

    @property
    def graphs(self) -> dict[str, bytes]:
        return {network: self.files[f"{network}.onnx"] for network in NETWORKS}

    def arrays(self, name: str) -> dict[str, Array]:
        if name not in self.files:
            raise BundleError(f"bundle {self.id} has no {name}")
        with np.load(io.BytesIO(self.files[name]), allow_pickle=False) as saved:
            return dict(saved)

    def calibrated(self) -> Calibration:
        if self.calibration is None:
            raise BundleError(f"bundle {self.id} is not calibrated, so it cannot score; run edgeiris-export calibrate")
        return self.calibration

    def _index(self) -> dict[str, object]:
        fields = asdict(self.calibration).items() if self.calibration else ()
        calibration = {name: value for name, value in fields if value is not None} or None  # so format 1 keeps its id
        return {"terms": self.terms, "provenance": self.provenance, "files": self.hashes, "calibration": calibration}


def check_destination(folder: Path) -> None:
    """Refuse a place where saving a bundle would destroy something else."""
    ours = {INDEX, SELF_TEST, WEIGHTS, *(f"{network}.onnx" for network in NETWORKS)}
    if folder.exists():
        names = set(os.listdir(folder)) if folder.is_dir() else {""}
        if names and not (INDEX in names and names <= ours):
            raise BundleError(f"{folder}: holds something other than a bundle; name a new folder")


def pack_arrays(arrays: dict[str, Array]) -> bytes:
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)  # type: ignore[arg-type]
    return buffer.getvalue()


def _short_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
