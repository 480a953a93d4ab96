"""Put trained networks into a bundle, with self-test vectors made from drawn eyes."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import torch
from torch import nn

from edgeiris import synthetic
from edgeiris.arrays import Array
from edgeiris.bundle.bundle import SELF_TEST, WEIGHTS, Bundle, pack_arrays
from edgeiris.matching.pair import pair_input
from edgeiris.pipeline import encode
from edgeiris.pipeline.geometry import Pyramid, Window
from edgeiris.pipeline.locate import VIEW, VIEW_RADIUS, brightness
from edgeiris.pipeline.unwrap import unwrap
from edgeiris.runners.cpu import CpuRunner
from edgeiris_export.convert import to_onnx

_TUNABLE = ("encoder", "pair")  # their PyTorch weights travel with the bundle, for fine-tuning


def with_networks(bundle: Bundle, models: Mapping[str, nn.Module], rooms: bool = False) -> Bundle:
    """The bundle with these networks in place of its own, and so no longer calibrated. See `Bundle.knows_rooms`."""
    weights = bundle.arrays(WEIGHTS) if WEIGHTS in bundle.files else {}
    weights = {key: value for key, value in weights.items() if key.split("/")[0] not in models}
    for name in _TUNABLE:
        if name in models:
            weights |= {f"{name}/{key}": value.numpy() for key, value in models[name].state_dict().items()}
    graphs = {f"{name}.onnx": to_onnx(name, model) for name, model in models.items()}
    files = {**bundle.files, **graphs, WEIGHTS: pack_arrays(weights)}
    bundle = Bundle(files, bundle.terms, None, {**bundle.provenance, "rooms": rooms})
    return replace(bundle, files={**bundle.files, SELF_TEST: pack_arrays(_vectors(bundle))})


def state_of(bundle: Bundle, network: str) -> dict[str, torch.Tensor]:
    weights = {tuple(key.split("/")): value for key, value in bundle.arrays(WEIGHTS).items()}
    return {key: torch.from_numpy(value) for (name, key), value in weights.items() if name == network}


def _vectors(bundle: Bundle) -> dict[str, Array]:
    drawn = [
        synthetic.draw(eye, replace(synthetic.Capture.random(eye, n), tilt=0)) for eye, n in ((0, 0), (0, 1), (1, 0))
    ]
    strip, mate, stranger = (unwrap(Pyramid(image), truth) for image, truth in drawn)
    frame, iris = Pyramid(drawn[0][0]), drawn[0][1].iris
    looks = [(iris.radius / VIEW_RADIUS, (VIEW, VIEW)), (6.7, (VIEW - 16, VIEW))]
    views = [frame.view(Window.centred(iris.x, iris.y, step, shape).matrix(), shape) for step, shape in looks]
    inputs = {
        "locator": [brightness(view)[None, None] for view in views],
        "encoder": [encode.encoder_input(strip[None])],
        "pair": [np.stack([pair_input(strip, mate, 0), pair_input(strip, stranger, 0)])],
    }
    runner, vectors = CpuRunner(bundle.graphs), {}
    for network, cases in inputs.items():
        for number, case in enumerate(cases):
            stored = vectors[f"{network}.{number}.input"] = case.astype(np.float16)
            vectors[f"{network}.{number}.output"] = runner.run(network, stored.astype(np.float32))
    return vectors
