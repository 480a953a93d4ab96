"""From manifests to a calibrated bundle."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from edgeiris.bundle import Bundle
from edgeiris.errors import EdgeIrisError
from edgeiris.runners.cpu import CpuRunner
from edgeiris_export.assemble import with_networks
from edgeiris_export.calibrate import calibrate
from edgeiris_export.convert import as_function
from edgeiris_export.corpus import Photo, read_corpus
from edgeiris_export.crops import cut_out
from edgeiris_export.encoder.train import train_encoder
from edgeiris_export.locator.train import harden_locator, train_locator
from edgeiris_export.loop import Run
from edgeiris_export.pair.network import describe
from edgeiris_export.pair.train import train_pair


def train(run: Run, sources: Sequence[Path], terms: Sequence[str]) -> Bundle:
    photos = read_corpus(sources)
    claim_work_folder(run, photos)
    locator = train_locator(run, photos)
    cameras = cache(lambda: cut_out(photos, as_function("locator", locator)))
    encoder = train_encoder(run, cameras)
    pair = train_pair(run, cameras, as_function("encoder", encoder))
    harden_locator(run, photos, locator)
    provenance: dict[str, object] = {
        "seed": run.seed,
        "effort": run.effort,
        "images": {source.stem: sum(photo.camera == source.stem for photo in photos) for source in sources},
        **describe(pair.widths),
    }
    networks = {"locator": locator, "encoder": encoder, "pair": pair}
    bundle = with_networks(Bundle({}, tuple(terms), None, provenance), networks)
    held_out = [photo for photo in photos if photo.held_out]
    return replace(bundle, calibration=calibrate(run.seed, held_out, CpuRunner(bundle.graphs)))


def claim_work_folder(run: Run, photos: Sequence[Photo], base: str = "") -> None:
    """Checkpoints are resumed only by the run that made them."""
    listing = [(photo.eye, photo.sample.path.name, bool(photo.sample.mask)) for photo in photos]
    claim = hashlib.sha256(json.dumps([run.seed, run.effort, base, listing]).encode()).hexdigest()
    run.work.mkdir(mode=0o700, parents=True, exist_ok=True)
    marker = run.work / "run.sha256"
    if marker.exists() and marker.read_text() != claim:
        raise EdgeIrisError(f"{run.work}: holds a run with other images, seed or effort; give this one its own --work")
    marker.write_text(claim)
