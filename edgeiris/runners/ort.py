"""Import ONNX Runtime safely. Up to 1.23, the last for Python 3.10, it aborts on Arm with cores offline."""

import os
import platform
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from edgeiris.errors import BackendError
from edgeiris.system.children import python_environment

_CPUS = Path("/sys/devices/system/cpu")
_PROBE = "import resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0)); import onnxruntime"
_PROBE_SECONDS = 120


def import_onnxruntime() -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or its recent builds report to their maker, under an id
    if "onnxruntime" not in sys.modules and (cores := _offline_cores()) and not _survives_import():
        raise BackendError(
            f"ONNX Runtime crashes on Arm while cores are offline ({cores}); bring them all online (on a Jetson, "
            "choose such a mode with nvpmodel), or run as the installed service does, with "
            f"the first range of {_CPUS}/online mounted over {_CPUS}/present"
        )
    try:
        import onnxruntime
    except ImportError as error:
        raise BackendError(f"ONNX Runtime does not load ({error}); reinstall edgeiris") from None
    return onnxruntime


def _offline_cores() -> str | None:
    with suppress(OSError):
        if platform.machine().startswith(("aarch64", "arm")):
            present, online = ((_CPUS / name).read_text().strip() for name in ("present", "online"))
            return f"present {present}, online {online}" if present != online else None
    return None


def _survives_import() -> bool:
    """An ordinary failure counts as surviving: it can be met in this process, which then names it."""
    command = [sys.executable, "-c", _PROBE]
    try:
        done = subprocess.run(
            command,
            capture_output=True,
            env=python_environment(),
            cwd="/",
            timeout=_PROBE_SECONDS,
            start_new_session=True,  # so that a Ctrl-C does not pass for the crash
        )
    except (OSError, subprocess.TimeoutExpired):
        return False
    return done.returncode >= 0
