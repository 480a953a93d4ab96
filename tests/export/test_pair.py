import os

import numpy as np
import pytest

torch = pytest.importorskip("torch", reason="needs the export extra")

from edgeiris import BundleError, Recognizer
from edgeiris.bundle.bundle import Bundle
from edgeiris.matching.pair import pair_input
from edgeiris.runners.cpu import CpuRunner
from edgeiris_export.assemble import state_of
from edgeiris_export.cli import main
from edgeiris_export.convert import to_onnx
from edgeiris_export.pair.augment import augmented, draw_changes
from edgeiris_export.pair.checkpoint import from_state
from edgeiris_export.pair.network import PAPER, PairNet, Widths, flops
from edgeiris_export.pair.prune import BUDGET, prune_branches, prune_channels
from edgeiris_export.reproduce import paper_augment

PAIRS = torch.randn(3, 2, 30, 360, generator=torch.Generator().manual_seed(0))


def test_the_papers_widths_give_its_parameters_flops_and_feature_lengths():
    model, lengths = PairNet(PAPER).eval(), []
    assert sum(weight.numel() for weight in model.parameters()) == 33_268
    assert round(flops(PAPER) / 1e6, 1) == 49.1
    for layer in model.modules():
        if isinstance(layer, torch.nn.Conv2d | torch.nn.MaxPool2d):
            layer.register_forward_hook(lambda _, __, output: lengths.append(output[0].numel()))
    model(PAIRS)
    assert lengths == [118800, 29700, 59400, 15840, 36720, 18360, 10080, 3360, 960, 8160]


def test_pruning_away_what_is_dead_changes_no_output():
    torch.manual_seed(0)
    model = PairNet().eval()
    with torch.no_grad():
        for name, value in model.named_parameters():
            if "shallow" in name or "middle" in name:
                value.zero_()
            elif name.startswith("branches.deep.convs.1."):
                value[5:21] = 0
        pruned = prune_channels(prune_branches(model), budget=10**9)
        assert pruned.widths == Widths(16, {"deep": (32, 48, 32, 16)}, 80)
        assert torch.allclose(pruned(PAIRS), model(PAIRS), atol=1e-5)
    assert 0.6 * BUDGET < flops(prune_channels(pruned).widths) <= BUDGET
    assert prune_channels(pruned, 37_000_000, lanes=16).widths.first == 16


def test_the_packaged_network_is_the_deep_branch_pruned(recognizer):
    model = from_state(state_of(recognizer.bundle, "pair"))
    assert list(model.widths.branches) == ["deep"]
    assert flops(model.widths) <= BUDGET
    assert recognizer.runner.run("pair", PAIRS.numpy()) == pytest.approx(model(PAIRS).detach().numpy(), abs=1e-3)


def test_the_augmentations():
    strip = np.arange(1, 31, dtype=np.float32)[:, None].repeat(360, 1)
    assert paper_augment.longitudinal_scaling(strip, 1.25)[-1, 0] == 24
    assert paper_augment.longitudinal_scaling(strip, 0.75)[[22, 29], 0].tolist() == [30, 21]
    assert (paper_augment.brightness_jitter(np.random.default_rng(0), strip) <= strip).all()


def test_training_sees_a_pair_as_the_product_does(template):
    strips, turn = np.stack([template(1).strip, template(1, 1).strip]), -5
    given = torch.from_numpy(strips[None]), torch.tensor([turn])
    unchanged = torch.tensor([0.0, 1, 0, 0, 0])[:, None, None].expand(5, 1, 2)
    error = np.abs(augmented(*given, unchanged, 360)[0].numpy() - pair_input(*strips, turn))
    assert np.quantile(error, 0.99) < 1e-3  # all but the seam
    changed = augmented(*given, torch.from_numpy(draw_changes(np.random.default_rng(0), 1, 150)), 150)
    assert changed.shape == (1, 2, 30, 150)
    assert not np.allclose(changed[0], pair_input(*strips, turn)[..., :150], atol=0.1)


def test_a_graph_that_disagrees_with_pytorch_is_refused():
    class Fickle(PairNet):
        def forward(self, pairs):
            return super().forward(pairs) + float(torch.jit.is_tracing())

    with pytest.raises(BundleError, match="differs from PyTorch"):
        to_onnx("pair", Fickle(PAPER))


@pytest.mark.slow
def test_a_users_checkpoint_becomes_a_bundle_that_needs_calibrating(tmp_path, manifest, recognizer):
    torch.manual_seed(1)
    model = PairNet(Widths(7, {"deep": (15, 30, 9, 5)}, 30)).eval()
    owners = list(dict.fromkeys(name.rpartition(".")[0] for name in model.state_dict()))
    renamed = {
        f"module.{owners.index(k.rpartition('.')[0])}.{k.rpartition('.')[2]}": v for k, v in model.state_dict().items()
    }
    torch.save({"epoch": 3, "state_dict": renamed}, tmp_path / "mine.pt")
    out = str(tmp_path / "mine.bundle")
    assert main(["onnx", str(tmp_path / "mine.pt"), "--terms", "Ours."]) == 0
    bundle = Bundle.load(out)
    assert CpuRunner(bundle.graphs).run("pair", PAIRS.numpy()) == pytest.approx(model(PAIRS).detach().numpy(), abs=1e-4)
    assert bundle.terms == (*recognizer.bundle.terms, "Ours.")
    with pytest.raises(BundleError, match="not calibrated"):
        Recognizer(bundle=out)
    assert main(["calibrate", str(manifest), "--bundle", out, "--out", out]) == 0
    assert Recognizer("cpu", bundle=out).bundle.calibration.slope > 0


class Trap:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


@pytest.mark.parametrize(("kind", "words"), [("code", "run code"), ("unpruned", "one branch"), ("junk", "damaged")])
def test_a_bad_checkpoint_is_refused_and_runs_nothing(tmp_path, capsys, kind, words):
    torch.save({"w": Trap(tmp_path / "ran")} if kind == "code" else PairNet().state_dict(), tmp_path / "bad.pt")
    if kind == "junk":
        (tmp_path / "bad.pt").write_bytes((tmp_path / "bad.pt").read_bytes()[:9999])
    assert main(["onnx", str(tmp_path / "bad.pt")]) == 2
    assert words in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["bad.pt"]
