"""What NVIDIA software and hardware this machine has. Needs neither PyCUDA nor a GPU."""

import ctypes
import importlib
import importlib.util
import sys
from functools import cache
from pathlib import Path
from typing import Any

from edgeiris.errors import BackendError

_MODULES = ("tensorrt", "tensorrt_rtx")
_SYSTEM_PYTHON = Path("/usr/lib")
_NO_GPU = "no-gpu"
_CAPABILITY = (75, 76)  # CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR and _MINOR


def tensorrt_installed() -> bool:
    return any(name in sys.modules or importlib.util.find_spec(name) for name in _MODULES)


def import_tensorrt() -> Any:
    """`tensorrt`, or `tensorrt_rtx` where that is what is installed."""
    for name in _MODULES:
        try:
            return importlib.import_module(name)
        except (ImportError, OSError) as error:
            if getattr(error, "name", None) != name or not isinstance(error, ModuleNotFoundError):
                raise BackendError(f"{name} is installed but does not load ({error}); reinstall it") from None
    if found := next(_SYSTEM_PYTHON.glob("python3*/dist-packages/tensorrt"), None):
        raise BackendError(
            f"this environment cannot see the TensorRT in {found.parent}; "
            "make it again with /usr/bin/python3 -m venv --system-site-packages"
        )
    raise BackendError(
        "TensorRT is not installed; on a Jetson, apt install python3-libnvinfer; elsewhere, install the gpu extra"
    )


@cache
def logger(trt: Any) -> Any:
    """TensorRT keeps the first logger that it is given for the life of the process. This one holds its errors."""

    class Errors(trt.ILogger):  # type: ignore[misc]
        def __init__(self) -> None:
            trt.ILogger.__init__(self)
            self.last = ""

        def log(self, severity: Any, message: str) -> None:
            if severity in (trt.ILogger.INTERNAL_ERROR, trt.ILogger.ERROR):
                self.last = message

        def take(self) -> str:
            message, self.last = self.last, ""
            return message or "TensorRT gave no reason"

    return Errors()


def has_gpu() -> bool:
    """True on a Jetson even where this user may not reach its GPU."""
    return gpu_name() != _NO_GPU or Path("/etc/nv_tegra_release").exists()


def gpu_name() -> str:
    """The first GPU and its compute capability, from the driver."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return _NO_GPU
    device, name, parts = ctypes.c_int(), ctypes.create_string_buffer(128), (ctypes.c_int(), ctypes.c_int())
    if driver.cuInit(0) or driver.cuDeviceGet(ctypes.byref(device), 0):
        return _NO_GPU
    driver.cuDeviceGetName(name, len(name), device)
    for part, attribute in zip(parts, _CAPABILITY, strict=True):
        driver.cuDeviceGetAttribute(ctypes.byref(part), attribute, device)
    return f"{name.value.decode(errors='replace')}-sm{parts[0].value}{parts[1].value}"
