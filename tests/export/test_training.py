from dataclasses import replace
from functools import partial

import numpy as np
import pytest

torch = pytest.importorskip("torch", reason="needs the export extra")

from edgeiris import Recognizer
from edgeiris.bundle.bundle import Bundle
from edgeiris.bundle.home import PACKAGED
from edgeiris.errors import EdgeIrisError
from edgeiris.matching import code
from edgeiris.synthetic import Capture, draw
from edgeiris_export import calibrate, finetune, loop, pipeline
from edgeiris_export.assemble import state_of
from edgeiris_export.cli import main
from edgeiris_export.corpus import read_corpus
from edgeiris_export.encoder import similarity
from edgeiris_export.encoder import train as encoder_training
from edgeiris_export.encoder.network import EncoderNet
from edgeiris_export.locator import labels, matching
from edgeiris_export.loop import Phase, Run, fit
from tests.stored.test_stored import STORED

torch.set_num_threads(1)


@pytest.mark.parametrize("orthogonal", [False, True])
def test_a_resumed_run_makes_the_same_weights(tmp_path, monkeypatch, orthogonal):
    monkeypatch.setattr(loop, "_CHECKPOINT_SECONDS", -1)

    def train(folder, stop_at=2.0):
        run = Run(tmp_path / folder)
        run.work.mkdir(exist_ok=True)
        run.seed_weights()
        model = torch.nn.Conv2d(3, 2, 1)

        def loss(batch, done):
            if done >= stop_at:
                raise KeyboardInterrupt
            return model(batch[0]).square().mean()

        phase = Phase("test", 20, 0.1, orthogonal=orthogonal)
        fit(run, phase, model, lambda: lambda rng: (rng.random((4, 3, 1, 1), np.float32),), loss)
        return model.weight

    with pytest.raises(KeyboardInterrupt):
        train("broken", stop_at=0.5)
    assert torch.equal(train("broken"), train("whole"))


def test_both_eyes_of_a_subject_are_held_out_together(manifest):
    photos = read_corpus([manifest])
    held, used = ({photo.sample.subject for photo in photos if photo.held_out == side} for side in (True, False))
    assert (len(held), len(used), held & used) == (3, 6, set())


def test_circles_are_recovered_from_a_mask(manifest):
    photo = read_corpus([manifest])[1]
    truth = draw(0, replace(Capture.random(0, 1), size=(280, 240), centre=(140, 120), radius=85))[1]
    eye = labels.from_mask(photo, photo.sample.mask, np.random.default_rng(0))
    for ours, true in ((eye.pupil, truth.pupil), (eye.iris, truth.iris)):
        assert (ours.x, ours.y, ours.radius) == pytest.approx((true.x, true.y, true.radius), abs=2)


def test_matching_moves_a_misplaced_iris_back(manifest, recognizer):
    photos = dict(enumerate(read_corpus([manifest])[:3]))
    true = recognizer.template(photos[0].image).eye.iris

    def careless(frame):
        eye = recognizer.method.locate(frame)
        return replace(eye, iris=eye.iris.nudged(np.array([4.0, 0, 0, 0, 0]))) if eye.iris == true else eye

    refined = matching.from_matches(photos, replace(recognizer.method, locate=careless), {})
    assert refined[0].iris.x == pytest.approx(true.x, abs=2.5)  # two damped sweeps go part of the way


def test_effort_widens_the_batches_before_it_adds_steps(tmp_path):
    runs = [Run(tmp_path, effort=effort) for effort in (0.5, 1, 16, 32)]
    steps = [run.steps(Phase("test", 100, 0.1, pooled=True)) for run in runs]
    assert ([run.widening for run in runs], steps) == ([1, 1, 16, 16], [50, 100, 100, 200])


@pytest.mark.parametrize("folder", [PACKAGED, STORED / "bundle-format-1"])
def test_training_measures_similarity_as_the_product_does(folder, picture):
    recognizer = Recognizer("cpu", bundle=folder)
    templates = [recognizer.template(picture(1, number)) for number in range(2)]
    encoder = EncoderNet.from_state(state_of(recognizer.bundle, "encoder"))
    outputs = similarity.features(encoder, torch.from_numpy(np.stack([template.strip for template in templates])[None]))
    best, at = similarity.similarity_by_turn(similarity.soft_trits(outputs.detach(), 1e4))[0, 0, 1].max(0)
    (expected,), (turn,) = code.similarity(templates[0].code, templates[1].code[None])
    assert (float(best), int(at) - similarity.MOST_TURN) == (pytest.approx(expected, abs=0.05), turn)


@pytest.fixture
def short_training(recognizer, monkeypatch):
    """A few steps train no locator, so the later stages are given the packaged one."""
    packaged = partial(recognizer.runner.run, "locator")
    convert, assemble = pipeline.as_function, pipeline.with_networks

    def with_networks(bundle, nets, rooms):
        trained = {name: nets[name] for name in ("encoder", "pair")}
        return assemble(replace(bundle, files=recognizer.bundle.files), trained, rooms)

    monkeypatch.setattr(
        pipeline, "as_function", lambda name, net: packaged if name == "locator" else convert(name, net)
    )
    monkeypatch.setattr(pipeline, "with_networks", with_networks)
    for name, count in {"_EYES": 6, "_SHOTS": 2, "_HELD_OUT_DOORS": 1, "_HELD_OUT_EYES": 12}.items():
        monkeypatch.setattr(pipeline, name, count)
    for name in ("locator.train._BATCH", "pair.train._HALF", "encoder.train._EYES"):
        monkeypatch.setattr(f"edgeiris_export.{name}", 3)
    monkeypatch.setattr(encoder_training, "_EACH", 2)
    monkeypatch.setattr("edgeiris_export.locator.train._DRAWN_EYES", 500)


@pytest.mark.slow
def test_with_no_manifest_the_seed_alone_makes_a_bundle(short_training, tmp_path, picture):
    for name in ("first", "second"):
        assert main(["train", "--out", str(tmp_path / name), "--effort", "0.001"]) == 0
    made = Recognizer("cpu", bundle=tmp_path / "first")
    assert made.bundle.id == Bundle.load(tmp_path / "second").id
    assert (made.bundle.terms, made.bundle.provenance["images"]) == ((pipeline.DRAWN_TERMS,), {})
    first, mate, stranger = (made.template(picture(*shot)) for shot in ((50, 0), (50, 1), (51, 0)))
    assert made.compare(first, mate) > 4 > made.compare(first, stranger)


def test_drawn_eyes_are_mixed_in_only_when_asked_for(short_training, manifest, tmp_path, monkeypatch):
    cameras = []

    def stop_at_the_sittings(run, locator, encoder, strips, terms, images, rooms):
        monkeypatch.setattr(pipeline, "hold_sittings", lambda run, name, corpora, usual: list(map(len, corpora)))
        cameras.append((strips(), rooms))
        raise EdgeIrisError("far enough")

    monkeypatch.setattr(pipeline, "_finish", stop_at_the_sittings)
    for name in ("draft_locator", "_draft_encoder", "refine_locator"):
        monkeypatch.setattr(pipeline, name, lambda *_: EncoderNet())
    for name, flags in (("alone", []), ("mixed", ["--with-drawn"])):
        main(["train", str(manifest), "--out", str(tmp_path / name), "--terms", "Ours.", "--effort", "0.001", *flags])
    assert cameras == [([1], False), ([1, 2], True)]


def test_photos_need_their_terms_stated(manifest, tmp_path, capsys):
    assert main(["train", str(manifest), "--out", str(tmp_path / "b")]) == 2
    assert "--terms" in capsys.readouterr().err


@pytest.mark.slow
def test_one_command_goes_from_a_manifest_to_a_bundle(short_training, manifest, tmp_path, capsys, picture):
    command = ["train", str(manifest), "--out", str(tmp_path / "b"), "--terms", "Drawn.", "--effort", "0.002"]
    assert main(command) == 0
    made = Recognizer("cpu", bundle=tmp_path / "b")
    assert made.bundle.terms == ("Drawn.",)
    assert made.bundle.provenance["pair_flops"] <= 50e6
    first, mate, stranger = (made.template(picture(*shot)) for shot in ((50, 0), (50, 1), (51, 0)))
    assert made.compare(first, mate) > 6 > made.compare(first, stranger)
    assert main(command) == 0
    assert Bundle.load(tmp_path / "b").id == made.bundle.id
    assert main([*command, "--seed", "1"]) == 2
    assert "other images, seed or effort" in capsys.readouterr().err


@pytest.mark.slow
def test_calibration_keeps_its_promise_on_other_eyes(manifest, recognizer, template):
    calibration = calibrate.calibrate(0, read_corpus([manifest]), recognizer.runner)
    fresh = Recognizer("cpu", bundle=replace(recognizer.bundle, calibration=calibration))
    scores = fresh.compare_all([template(eye) for eye in range(200, 250)])[np.triu_indices(50, 1)]
    assert 0.005 < np.mean(scores >= 1) <= 0.2
    assert np.mean(scores >= 2) <= 0.02


@pytest.mark.slow
def test_finetuning_inherits_the_terms_and_never_scores_more_boldly(manifest, tmp_path):
    out, weak = tmp_path / "tuned", STORED / "bundle-format-1"  # the packaged one has little to learn from drawn eyes
    options = ["--bundle", str(weak), "--out", str(out), "--terms", "Ours.", "--effort", "0.05"]
    assert main(["finetune", str(manifest), *options]) == 0
    tuned, base = Recognizer("cpu", bundle=out).bundle, Bundle.load(weak)
    assert tuned.terms == (*base.terms, "Ours.")
    assert tuned.template_model != base.template_model
    evidence = np.linspace(0, 10, 500)
    assert (tuned.calibration.score(evidence) <= base.calibration.score(evidence) + 1e-9).all()


@pytest.mark.slow
def test_a_finetune_that_is_worse_is_refused(manifest, tmp_path, monkeypatch, capsys):
    loss = encoder_training.loss
    monkeypatch.setattr(encoder_training, "loss", lambda *given: -loss(*given).log())  # unlearn
    monkeypatch.setattr(finetune, "ENCODER", replace(finetune.ENCODER, rate=1e-3))
    assert main(["finetune", str(manifest), "--out", str(tmp_path / "tuned"), "--effort", "0.02"]) == 2
    assert "made it worse" in capsys.readouterr().err
    assert not (tmp_path / "tuned").exists()
