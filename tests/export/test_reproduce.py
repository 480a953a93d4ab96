from pathlib import Path

import numpy as np
import PIL.Image
import pytest

from edgeiris.bundle.bundle import Bundle

torch = pytest.importorskip("torch", reason="needs the export extra")

from edgeiris.matching.pair import pair_input
from edgeiris_export.assemble import state_of
from edgeiris_export.cli import main
from edgeiris_export.explain import grad_cam
from edgeiris_export.pair.checkpoint import from_state
from edgeiris_export.pair.network import PAPER, PairNet
from edgeiris_export.reproduce import hybrid_map, paper_measures, paper_strips, two_channel


def test_one_against_rest_accuracy_flatters_rank_one():
    scores = np.eye(10)
    scores[:3] = np.roll(scores[:3], 1, 1)
    measures = dict(zip(hybrid_map._MEASURES, hybrid_map.measures(scores), strict=True))
    assert (measures["rank-1"], measures["accuracy"], measures["FPR"]) == pytest.approx((0.7, 0.94, 3 / 90))


def test_the_27_layers_have_the_papers_feature_lengths():
    classes = np.random.default_rng(0).normal(size=(2, 1, 30, 360)).astype(np.float32).repeat(7, 1)
    layers = paper_measures.layer_distances(PairNet(PAPER).eval(), classes)
    runs = [(21600, 2), (118800, 3), (29700, 2), (59400, 3), (15840, 1), (36720, 3), (18360, 1), (10080, 3), (3360, 1)]
    runs += [(960, 3), (8160, 3), (68, 1), (1, 1)]
    assert [length for _, length, _ in layers] == [length for length, count in runs for _ in range(count)]
    assert paper_measures.discarding_accuracy(layers[18][2], 0.5).tolist() == [1] * 7


@pytest.mark.slow
def test_every_table_and_figure_is_written(manifest, tmp_path, monkeypatch):
    for module in (paper_strips, paper_measures, "edgeiris_export.reproduce.paper_training"):
        monkeypatch.setattr(f"{getattr(module, '__name__', module)}.IMAGES", 3)
    for name in ("_GENUINE", "_IMPOSTORS"):
        monkeypatch.setattr(f"edgeiris_export.reproduce.paper_training.{name}", 2)
    monkeypatch.setattr(hybrid_map, "_IMAGES", 3)
    monkeypatch.setattr(hybrid_map, "_EYES", 4)
    small = {"TRAINING": 3, "TUNING_V1": 2, "TUNING_THOUSAND": 2, "ABLATION": (2, 3), "ENROLLED": (1, 2)}
    for name, value in (small | {"CLASSES": dict.fromkeys(two_channel.CLASSES, 6)}).items():
        monkeypatch.setattr(two_channel, name, value)
    sets = [word for name in ("interval", "v1", "thousand", "iitd") for word in (f"--{name}", str(manifest))]
    assert main(["reproduce", *sets, "--out", str(tmp_path / "out"), "--effort", "0.001"]) == 0
    rows = {path.stem: len(path.read_text().splitlines()) - 2 for path in (tmp_path / "out").glob("*.md")}
    assert rows.pop("table-4") >= 14
    assert rows == {"table-1": 5, "table-3": 8, "branches": 3, "som-ten-eyes": 5, "som-all-eyes": 5}
    assert {path.stem for path in (tmp_path / "out").glob("*.png")} == {"attention", "discarding", "som-convergence"}


def test_grad_cam_points_at_the_part_that_matches(template):
    ours, theirs = template(1).strip, template(2).strip
    half_and_half = np.concatenate([ours[:, :128], theirs[:, 128:]], 1)
    model = from_state(state_of(Bundle.load(Path(__file__).parents[2] / "bundles" / "research"), "pair"))
    distance, heat = grad_cam(model, pair_input(ours, half_and_half, 0))
    assert heat[:, :150].mean() > heat[:, 210:].mean()
    assert heat.mean() == pytest.approx(1 - distance, abs=0.1)


def test_explain_writes_a_picture(saved, picture, tmp_path):
    images = [saved(f"{number}.png", picture(1, number)) for number in range(2)]
    assert main(["explain", *images, "--out", str(tmp_path / "why.png")]) == 0
    assert PIL.Image.open(tmp_path / "why.png").mode == "RGB"
    assert main(["explain", images[0], str(tmp_path / "none.png")]) == 2
