"""From drawn eyes, from manifests or from both, to a calibrated bundle."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from edgeiris.bundle.bundle import Bundle
from edgeiris.errors import EdgeIrisError
from edgeiris.runners.cpu import CpuRunner
from edgeiris_export.assemble import with_networks
from edgeiris_export.calibrate import calibrate, calibrate_on_drawings
from edgeiris_export.convert import as_function
from edgeiris_export.corpus import Photo, read_corpus
from edgeiris_export.crops import cut_out
from edgeiris_export.drawn import drawn_photos
from edgeiris_export.encoder.network import EncoderNet
from edgeiris_export.encoder.train import DRAFT, FINAL, fit_encoder
from edgeiris_export.locator.network import LocatorNet
from edgeiris_export.locator.train import draft_locator, drawn_locator, refine_locator
from edgeiris_export.loop import Run
from edgeiris_export.pair.mining import mine_pairs
from edgeiris_export.pair.network import describe
from edgeiris_export.pair.train import train_pair
from edgeiris_export.sittings import Sittings, hold_sittings

DRAWN_TERMS = "Trained on drawn eyes alone: no real image fed any weight."
_DRAFT_SITTINGS, _SITTINGS = 60, 600
_DOORS = 170  # drawn ones, at effort 1
_EYES, _SHOTS = 32, 5  # at each door, and of each eye
_HELD_OUT_DOORS, _HELD_OUT_EYES, _HELD_OUT_SHOTS = 4, 170, 3
_RECIPE = 3  # raise this when older checkpoints no longer fit


def train_on_drawings(run: Run, terms: Sequence[str]) -> Bundle:
    claim_work_folder(run, [])
    locator = drawn_locator(run)
    strips = _sittings(run, "strips", [_drawn(run)], locator, _SITTINGS)
    bundle = _finish(run, locator, _draft_encoder(run, strips), strips, [DRAWN_TERMS, *terms], {}, rooms=True)
    held_out = drawn_photos(run.seed, _HELD_OUT_DOORS, _HELD_OUT_EYES, _HELD_OUT_SHOTS, held_out=True)
    return replace(bundle, calibration=calibrate_on_drawings(run.seed, held_out, CpuRunner(bundle.graphs)))


def train_on_photos(run: Run, sources: Sequence[Path], terms: Sequence[str], with_drawn: bool) -> Bundle:
    photos = read_corpus(sources)
    claim_work_folder(run, photos, "with drawn eyes" * with_drawn)
    locator = draft_locator(run, photos, with_drawn)
    encoder = _draft_encoder(run, _sittings(run, "draft strips", [photos], locator, _DRAFT_SITTINGS))
    refine_locator(run, photos, with_drawn, locator, as_function("encoder", encoder))
    strips = _sittings(run, "strips", [photos, _drawn(run)] if with_drawn else [photos], locator, _SITTINGS)
    images = {source.stem: sum(photo.camera == source.stem for photo in photos) for source in sources}
    bundle = _finish(run, locator, encoder, strips, terms, images, rooms=with_drawn)
    held_out = [photo for photo in photos if photo.held_out]
    return replace(bundle, calibration=calibrate(run.seed, held_out, CpuRunner(bundle.graphs)))


def _drawn(run: Run) -> list[Photo]:
    return drawn_photos(run.seed, run.pool_size(_DOORS), _EYES, _SHOTS)


def _sittings(
    run: Run, name: str, corpora: Sequence[Sequence[Photo]], locator: LocatorNet, usual: int
) -> Callable[[], Sittings]:
    """They are held when a phase first asks for them, so a resumed run skips those that it no longer needs."""

    @cache
    def hold() -> Sittings:
        return hold_sittings(run, name, [cut_out(photos, as_function("locator", locator)) for photos in corpora], usual)

    return hold


def _draft_encoder(run: Run, strips: Callable[[], Sittings]) -> EncoderNet:
    run.seed_weights()
    encoder = EncoderNet()
    fit_encoder(run, DRAFT, encoder, strips)
    return encoder


def _finish(
    run: Run,
    locator: LocatorNet,
    encoder: EncoderNet,
    strips: Callable[[], Sittings],
    terms: Sequence[str],
    images: dict[str, int],
    rooms: bool,
) -> Bundle:
    """Train the pair network and the rest of the encoder. The bundle is not yet calibrated."""
    pair = train_pair(run, lambda: mine_pairs(strips(), encoder))  # the draft is unsure of more pairs than the final
    fit_encoder(run, FINAL, encoder, strips)
    provenance = {"seed": run.seed, "effort": run.effort, "images": images, **describe(pair.widths)}
    networks = {"locator": locator, "encoder": encoder, "pair": pair}
    return with_networks(Bundle({}, tuple(terms), None, provenance), networks, rooms)


def claim_work_folder(run: Run, photos: Sequence[Photo], base: str = "") -> None:
    """Checkpoints are resumed only by the run that made them."""
    listing = [(photo.eye, photo.sample.path.name, bool(photo.sample.mask)) for photo in photos]
    claim = hashlib.sha256(json.dumps([_RECIPE, run.seed, run.effort, base, listing]).encode()).hexdigest()
    run.work.mkdir(mode=0o700, parents=True, exist_ok=True)
    marker = run.work / "run.sha256"
    if marker.exists() and marker.read_text() != claim:
        raise EdgeIrisError(
            f"{run.work}: holds a run with other images, seed or effort, or an older recipe; name another --work"
        )
    marker.write_text(claim)
