"""The networks on ONNX Runtime."""

from collections.abc import Mapping

import numpy as np

from edgeiris.arrays import Array
from edgeiris.bundle.networks import INPUT
from edgeiris.errors import BackendError
from edgeiris.runners.ort import import_onnxruntime


class CpuRunner:
    name = "cpu"
    note = ""

    def __init__(self, graphs: Mapping[str, bytes]) -> None:
        onnxruntime = import_onnxruntime()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the networks are too small to share out; callers run frames side by side
        options.log_severity_level = 4
        self._sessions = {}
        for network, graph in graphs.items():
            try:
                self._sessions[network] = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
            except Exception as error:  # ONNX Runtime's errors share no other base
                raise BackendError(f"ONNX Runtime cannot load the {network} network: {error}") from None

    def run(self, network: str, inputs: Array) -> Array:
        return np.asarray(self._sessions[network].run(None, {INPUT: inputs})[0])

    def close(self) -> None:
        self._sessions.clear()
