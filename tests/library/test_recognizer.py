import json
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest

from edgeiris import BackendError, BundleError, Recognizer, UnusableImage
from edgeiris.bundle.bundle import Bundle
from edgeiris.bundle.home import PACKAGED
from edgeiris.matching import code
from edgeiris.matching.calibration import COMPARE_THRESHOLD, threshold
from edgeiris.synthetic import Camera, Capture, capture, draw, printed


def test_mates_match_and_strangers_do_not(recognizer, template):
    scores = recognizer.compare_all([template(eye, number) for eye in range(1, 13) for number in range(3)])
    same = np.kron(np.eye(12), np.ones((3, 3))) > 0
    assert scores[same].min() > 10
    assert scores[~same].max() < 4.5


def test_compare_all_is_symmetric_and_equals_compare(recognizer, template, monkeypatch):
    monkeypatch.setattr(code, "_BLOCK", 5)
    templates = [template(eye, number) for number in range(3) for eye in range(1, 5)]
    scores = recognizer.compare_all(templates)
    assert np.array_equal(scores, scores.T)
    assert scores == pytest.approx(
        np.array([[recognizer.compare(a, b) for b in templates] for a in templates]), abs=1e-4
    )
    assert recognizer.compare_all([]).shape == (0, 0)


def test_popcount_similarity_is_the_plain_formula(template):
    probe, others = template(1).code, np.stack([template(1, 1).code, template(2).code])
    for similarity, rotation, other in zip(*code.similarity(probe, others), others, strict=True):
        ours, theirs = np.roll(code.trits(probe), rotation, 0).astype(int), code.trits(other).astype(int)
        shared = np.abs(ours).sum(1) @ np.abs(theirs).sum(1) / 64
        assert similarity == pytest.approx((ours * theirs).sum() / np.sqrt(shared + code.PADDING_BITS))


@pytest.mark.parametrize(
    "changes",
    [
        {"tilt": 20},
        {"tilt": -20},
        {"exposure": 0.15, "noise": 0.5},
        {"dilation": 0.62},
        {"blur": 2.2},
        {"opening": 0.4},
    ],
    ids=str,
)
def test_a_hard_capture_still_matches(recognizer, template, changes):
    assert recognizer.compare(recognizer.live_template(capture(1, 5, **changes)), template(1)) > COMPARE_THRESHOLD


@pytest.mark.parametrize(
    ("size", "centre", "radius"),
    [
        ((320, 240), (160, 120), 45),
        ((320, 240), (160, 120), 115),
        ((640, 480), (60, 420), 45),
        ((1920, 1200), (1840, 70), 45),
        ((1920, 1200), (300, 900), 130),
        ((1920, 1200), (1200, 600), 450),
        ((1200, 1920), (500, 1400), 450),
    ],
)
def test_an_iris_of_any_size_is_found_anywhere(recognizer, template, size, centre, radius):
    image, truth = draw(1, Capture(size, centre, radius, blur=radius / 150))
    found = recognizer.template(image)
    assert np.hypot(found.eye.pupil.x - truth.pupil.x, found.eye.pupil.y - truth.pupil.y) < 0.03 * radius
    assert found.quality.radius == pytest.approx(radius, rel=0.05)
    assert recognizer.compare(found, template(1)) > COMPARE_THRESHOLD


def test_a_turned_eye_whose_pupil_meets_the_frames_edge_is_found(recognizer):
    shot = {"size": (320, 240), "centre": (255, 200), "radius": 90, "gaze": (30, 15), "dilation": 0.6}
    pupil = recognizer.template(capture(1, **shot, camera=Camera(lamps=()))).eye.pupil
    assert (pupil.x, pupil.y) == pytest.approx((257, 201), abs=8)


def eyeless():
    rng = np.random.default_rng(0)
    yield from (np.full((480, 640), tone, np.uint8) for tone in (0, 128, 255))
    yield from (
        rng.integers(256, size=shape, dtype=np.uint8) for shape in ((480, 640), (1, 1), (3, 5000), (1200, 1920))
    )
    yield from (capture(eye, 0, opening=-1.1) for eye in range(3))
    yield capture(1, 0, centre=(320, 900))
    yield cv2.resize(rng.integers(60, 200, (12, 16), np.uint8), (640, 480), interpolation=cv2.INTER_CUBIC)
    yield cv2.circle(np.full((480, 640), 170, np.uint8), (320, 240), 60, 10, -1)
    yield cv2.circle(cv2.circle(np.full((480, 640), 190, np.uint8), (320, 240), 110, 100, -1), (320, 240), 40, 10, -1)


@pytest.mark.parametrize("number", range(14))
def test_a_picture_with_no_eye_says_so(recognizer, number):
    with pytest.raises(UnusableImage) as refusal:
        recognizer.template(list(eyeless())[number])
    assert refusal.value.reason == "no_eye"


@pytest.mark.parametrize("columns", [1, 4, 8])
def test_few_usable_bits_never_score_high(recognizer, template, columns):
    """Not even when every one of them agrees."""
    sliver = template(1).code.copy()
    sliver[1, columns:] = 0
    few = replace(template(1), code=sliver)
    assert recognizer.compare(few, few) < COMPARE_THRESHOLD


@pytest.mark.parametrize(("printer", "fewest"), [("halftone", 10), ("washed_out", 10), ("inkjet", 9)])
def test_prints_are_refused(recognizer, picture, printer, fewest):
    """The finest inkjet drops, a little out of focus, leave no grain to see."""
    results = [
        recognizer.template_or_problem(printed(picture(seed, 0), printer, seed=seed), live=True) for seed in range(10)
    ]
    assert [getattr(result, "reason", None) for result in results].count("spoof") >= fewest


def test_the_threshold_allows_for_templates_frames_and_budget():
    assert threshold(1000, 10, 1e-5) == pytest.approx(9)
    assert threshold(0) == threshold(1) == pytest.approx(5)


def test_wrong_arguments_are_named(recognizer):
    with pytest.raises(UnusableImage, match="2-D uint8"):
        recognizer.template(np.zeros((480, 640, 2), np.uint8))
    with pytest.raises(BackendError, match="choose from"):
        Recognizer("gpu")


def test_the_packaged_bundle_is_small_pruned_and_carries_its_terms(recognizer):
    assert sum(path.stat().st_size for path in PACKAGED.iterdir()) < 3e6
    assert recognizer.bundle.provenance["pair_flops"] <= 50e6
    assert "drawn eyes alone" in " ".join(recognizer.bundle.terms) and not recognizer.bundle.provenance["images"]


@pytest.mark.parametrize("harm", ["flip", "delete", "calibration", "newer", "cut"])
def test_a_damaged_bundle_is_refused(tmp_path, harm):
    folder = shutil.copytree(PACKAGED, tmp_path / "bundle")
    index = json.loads((folder / "bundle.json").read_text())
    index["calibration"]["slope"] *= 1 + (harm == "calibration")
    index["format"] += harm == "newer"
    (folder / "bundle.json").write_text(json.dumps(index)[: 50 if harm == "cut" else None])
    if harm == "flip":
        (folder / "pair.onnx").write_bytes((folder / "pair.onnx").read_bytes()[:-1] + b"\xff")
    if harm == "delete":
        (folder / "pair.onnx").unlink()
    with pytest.raises(
        BundleError, match={"flip": "pair.onnx", "delete": "pair.onnx", "newer": "newer"}.get(harm, "json")
    ):
        Recognizer(bundle=folder)


def test_saving_a_bundle_never_destroys_other_files(recognizer, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(BundleError, match="other than a bundle"):
        recognizer.bundle.save(tmp_path)
    for _ in range(2):
        recognizer.bundle.save(tmp_path / "bundle")
    assert Bundle.load(tmp_path / "bundle").id == recognizer.bundle.id


def test_a_reflection_is_masked_with_its_rim(recognizer, picture):
    image = picture(1, 0)
    iris = recognizer.template(image).eye.iris
    spot = cv2.circle(np.zeros_like(image), (round(iris.x + 0.7 * iris.radius), round(iris.y)), 26, 255, -1)
    strip = recognizer.template(cv2.add(image, cv2.GaussianBlur(spot, (0, 0), 2))).strip
    around = np.roll(strip, 20, 1)[:, :40]
    assert np.mean(around == 0) > 0.3 and np.sum(around > 120) < 10
