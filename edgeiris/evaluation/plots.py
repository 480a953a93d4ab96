"""The DET curve, the score histogram and the promise, as PNG files."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from edgeiris.evaluation.pairs import FAILED, Scores


def save_plots(scores: Scores, folder: Path) -> list[Path]:
    paths = []
    for name, draw in {"det": _det, "histogram": _histogram, "promise": _promise}.items():
        figure = Figure((6.4, 4.4), layout="constrained")
        axes = figure.subplots()
        draw(axes, scores)
        axes.grid(alpha=0.3)
        paths.append(folder / f"{name}.png")
        figure.savefig(paths[-1], dpi=120)
    return paths


def _det(axes: Axes, scores: Scores) -> None:
    impostors, genuine = len(scores.impostor), len(scores.genuine)
    thresholds = scores.impostor[-np.unique(np.geomspace(1, impostors, 600).astype(int))]
    fnmr = scores.misses(thresholds) / genuine
    axes.set(xscale="log", yscale="log", xlim=(0.5 / impostors, 1), ylim=(0.5 / genuine, 1))
    axes.plot(scores.false_matches(thresholds) / impostors, np.maximum(fnmr, 1e-12), drawstyle="steps-post")
    axes.set(xlabel="False match rate", ylabel="False non-match rate", title="Detection error trade-off")
    if not fnmr.any():
        axes.text(0.5, 0.5, "No genuine pair scores below any impostor", ha="center", transform=axes.transAxes)


def _histogram(axes: Axes, scores: Scores) -> None:
    edges = np.linspace(0, max(scores.genuine[-1], scores.impostor[-1]) + 1, 100)
    failed = int((scores.genuine == FAILED).sum())
    genuine = f"Genuine ({failed:,} with an unusable image, drawn at 0)" if failed else "Genuine"
    for label, values in (("Impostor", scores.impostor), (genuine, scores.genuine.clip(0))):
        axes.stairs(np.histogram(values, edges)[0], edges, fill=True, alpha=0.6, label=label)
    axes.set(yscale="log", xlabel="Score", ylabel="Pairs", title="Scores")
    axes.legend()


def _promise(axes: Axes, scores: Scores) -> None:
    levels = np.linspace(0, np.log10(len(scores.impostor)) + 0.5, 200)
    observed = scores.false_matches(levels) / len(scores.impostor)
    axes.plot(levels, 10**-levels, "--", color="grey", label="Promised, at most")
    axes.plot(levels, np.where(observed > 0, observed, np.nan), label="Observed")
    axes.set(yscale="log", xlabel="Score", ylabel="False match rate", title="The promise")
    axes.legend()
