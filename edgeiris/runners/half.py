"""Half precision, written into the ONNX graph, as TensorRT 11 takes it from nowhere else."""

from edgeiris.errors import BackendError
from edgeiris.runners.ort import import_onnxruntime

PRECISIONS = ("fp16", "fp32")
# The others' rounding would move whole scores: the locator decides where every pixel of the strip is sampled, and one
# flipped bit of a code can change the turn at which the pair network is shown two strips.
_HALVED = ("pair",)


def check_precision(precision: str) -> None:
    if precision not in PRECISIONS:
        raise BackendError(f"there is no precision {precision!r}; choose from {', '.join(PRECISIONS)}")


def is_halved(network: str, precision: str) -> bool:
    return precision == "fp16" and network in _HALVED


def to_half(graph: bytes) -> bytes:
    """The graph with float16 weights and activations. Its input and output stay float32."""
    import_onnxruntime()
    import onnx
    from onnxruntime.transformers.float16 import convert_float_to_float16
    from onnxruntime.transformers.onnx_model import OnnxModel

    model = convert_float_to_float16(onnx.load_from_string(graph), keep_io_types=True)
    OnnxModel(model).topological_sort()  # the converter puts its casts last
    return bytes(model.SerializeToString())
