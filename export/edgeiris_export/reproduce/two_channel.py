"""The two-channel paper's Tables 1, 3 and 4, its discarding curves and its attention weights."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from edgeiris.arrays import Array
from edgeiris.errors import EdgeIrisError
from edgeiris.evaluation.dataset import Sample
from edgeiris_export.corpus import Photo
from edgeiris_export.loop import Run
from edgeiris_export.pair.network import PairNet
from edgeiris_export.pair.prune import attention_norms
from edgeiris_export.pipeline import claim_work_folder
from edgeiris_export.reproduce import paper_strips
from edgeiris_export.reproduce.paper_measures import Accuracy, accuracy, discarding_accuracy, layer_distances
from edgeiris_export.reproduce.paper_training import AUGMENTATIONS, fine_tuned, from_scratch
from edgeiris_export.reproduce.results import Results

CLASSES = {"interval": 233, "v1": 108, "thousand": 648}
TRAINING, TUNING_V1, TUNING_THOUSAND = 33, 20, 30  # the first classes of each
ABLATION = 5, 150  # classes to tune on, and to test on
ENROLLED = 1, 3, 6  # images a class, in the discarding curves
_IMPOSTORS, _ABLATION_IMPOSTORS = 20_000, 5_000  # pairs sampled
_RATES = ("EER", "FRR at FAR 0.1%", "FRR at FAR 0.01%")


def reproduce(run: Run, sets: Mapping[str, Sequence[Sample]], results: Results) -> None:
    claim_work_folder(run, [Photo(sample, name, False) for name, own in sets.items() for sample in own], "paper")
    interval, v1, thousand = (paper_strips.classes(sets[name], run.rng(name), most) for name, most in CLASSES.items())
    if min(len(interval), len(thousand)) < TRAINING + 2 or len(v1) < TUNING_V1 + 2:
        raise EdgeIrisError(f"too few eyes have {paper_strips.IMAGES} images; name each set's whole folder")
    full, pruned = from_scratch(run, interval[:TRAINING])
    model = fine_tuned(run, "interval", pruned, interval[:TRAINING])
    _attention(full, model, results)

    def measured(network: PairNet, classes: Array, impostors: int) -> Accuracy:
        return accuracy(network, classes, max(100, round(impostors * min(run.effort, 10))), run.rng("impostors"))

    trials = (
        ("Interval", TRAINING, model, interval[TRAINING:]),
        ("V1", 0, model, v1),
        ("V1", TUNING_V1, fine_tuned(run, "v1", model, v1[:TUNING_V1], share=1.5), v1[TUNING_V1:]),
        ("Thousand", 0, model, thousand),
        (
            "Thousand",
            TUNING_THOUSAND,
            fine_tuned(run, "thousand", model, thousand[:TUNING_THOUSAND], share=3),
            thousand[TRAINING:],
        ),
    )
    rows = []
    for name, trained_on, network, classes in trials:
        result = measured(network, classes, _IMPOSTORS)
        rows.append([name, trained_on, len(classes), *_percent(*result.identified, result.eer, *result.frr)])
    results.table("table-1", ["set", "training classes", "test classes", "1 enrolled", "6 enrolled", *_RATES], rows)
    _discarding(model, interval[TRAINING:], results)

    rows = []
    for count in range(len(AUGMENTATIONS) + 1):
        for using in itertools.combinations(AUGMENTATIONS, count):
            network = fine_tuned(run, "-".join(["ablation", *using]), model, thousand[: ABLATION[0]], using, share=0.2)
            result = measured(network, thousand[TRAINING:][: ABLATION[1]], _ABLATION_IMPOSTORS)
            rows.append([" + ".join(using) or "none", *_percent(result.eer, result.frr[0])])
    results.table("table-3", ["augmentation", *_RATES[:2]], rows)


def _percent(*shares: float) -> list[str]:
    return [f"{share:.2%}" for share in shares]


def _discarding(model: PairNet, classes: Array, results: Results) -> None:
    layers, rows = layer_distances(model, classes), []
    for number, (kind, length, distances) in enumerate(layers, 1):
        folds = 100 * discarding_accuracy(distances, 0.9)
        rows.append([number, kind, f"{length:,}", f"{folds.mean():.1f} ± {folds.std():.1f}"])
    results.table("table-4", ["layer", "type", "feature length", "discarding accuracy (%)"], rows)
    last_pool = [distances for kind, _, distances in layers if kind == "pool"][-1]
    ratios = np.arange(10) / 10
    with results.figure("discarding", xlabel="Share discarded at layer 19", ylabel="Discarding accuracy") as axes:
        for enrolled in ENROLLED:
            kept = [discarding_accuracy(last_pool, ratio, enrolled).mean() for ratio in ratios]
            axes.plot(ratios, kept, marker=".", label=f"{enrolled} enrolled")


def _attention(full: PairNet, model: PairNet, results: Results) -> None:
    rows = [(name, f"{norm:.3g}") for name, norm in attention_norms(full).items()]
    results.table("branches", ["branch", "L1 norm of its attention"], rows)
    weights = [value for name, value in model.state_dict().items() if name.endswith("attention.weight")]
    with results.figure("attention", xlabel="Distance from the pupil, across the strip", ylabel="Weight") as axes:
        for weight in weights:
            axes.plot(np.linspace(0, 1, len(weight)), weight.numpy(), marker=".", label=f"{len(weight)} rows")
