"""Bring TensorRT up: use the cached engines or build new ones, and let none serve before its self-test."""

import subprocess
import sys
import threading
from pathlib import Path

from edgeiris.bundle.bundle import Bundle
from edgeiris.errors import BackendError
from edgeiris.runners import nvidia
from edgeiris.runners.cuda import StaleEngine, import_driver
from edgeiris.runners.engine_files import engine_stems, read_engine
from edgeiris.runners.selftest import self_test
from edgeiris.runners.tensorrt import TensorRtRunner
from edgeiris.system.children import python_environment

_BUILD_SECONDS = 1800


class Startup:
    """Raises `BackendError` at once if this machine cannot run TensorRT at all."""

    def __init__(self, bundle: Bundle, folder: Path, precision: str) -> None:
        if not nvidia.tensorrt_installed():
            nvidia.import_tensorrt()  # to say why not
        import_driver()  # before TensorRT, which takes a hundred megabytes even with no GPU
        self._bundle, self._precision = bundle, precision
        self._stems = engine_stems(folder, bundle, precision)
        self._lock = threading.Lock()
        self._child: subprocess.Popen[bytes] | None = None
        self._cancelled = False

    def cached(self) -> TensorRtRunner | None:
        """None if `rebuilt` is needed."""
        try:
            return self._proven()
        except StaleEngine:
            return None

    def rebuilt(self) -> TensorRtRunner:
        """Takes minutes on a Jetson. If some engines are missing the rest are kept, unless the set then fails."""
        missing = [network for network, stem in self._stems.items() if not read_engine(stem)]
        for network in missing:
            self._build(network)
        if 0 < len(missing) < len(self._stems) and (runner := self.cached()):
            return runner
        for network in [network for network in self._stems if network not in missing]:
            self._build(network)
        return self._proven()

    def cancel(self) -> None:
        with self._lock:
            self._cancelled = True
            if self._child:
                self._child.kill()

    def _proven(self) -> TensorRtRunner:
        plans = {network: plan for network, stem in self._stems.items() if (plan := read_engine(stem))}
        if len(plans) < len(self._stems):
            raise StaleEngine("an engine is missing or corrupt")
        runner = TensorRtRunner(plans)
        try:
            self_test(runner, self._bundle, self._precision)
        except BackendError as error:
            runner.close()
            advice = "; try precision fp32" if self._precision == "fp16" else ""
            raise StaleEngine(f"{error}{advice}") from None
        return runner

    def _build(self, network: str) -> None:
        """In a child process, which can be stopped, can crash, and gives its memory back."""
        command = [sys.executable, "-m", "edgeiris.runners.builder", network, self._precision]
        with self._lock:
            if self._cancelled:
                raise BackendError("the build was stopped")
            self._child = child = subprocess.Popen(
                [*command, self._stems[network].absolute()],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                env=python_environment(),
                cwd="/",
                start_new_session=True,  # or a Ctrl-C would end it first, which looks like a failed build
            )
        with child:
            try:
                said = child.communicate(self._bundle.graphs[network], _BUILD_SECONDS)[1].decode(errors="replace")
            except subprocess.TimeoutExpired:
                said = f"it took over {_BUILD_SECONDS} s"
            finally:
                child.kill()
        if child.returncode:
            reason = said.strip().rpartition("\n")[2] or f"the builder ended with code {child.returncode}"
            raise BackendError(f"the {network} engine was not built: {reason}")
