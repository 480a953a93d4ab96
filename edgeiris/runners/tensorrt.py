"""The networks on TensorRT. One thread owns the GPU, so any thread can call, and a hang strands only that one."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from concurrent.futures import TimeoutError as Overdue
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

import numpy as np

from edgeiris.arrays import Array
from edgeiris.errors import BackendError
from edgeiris.runners.cuda import Engines

HANG_SECONDS = 1.0
FIRST_CALL_SECONDS = 60.0  # loading, and each network's first run, may compile kernels
_CLOSE_SECONDS = 2.0


class TensorRtRunner:
    name = "tensorrt"
    note = ""

    def __init__(self, plans: Mapping[str, bytes]) -> None:
        self._jobs: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        self._turn = threading.Lock()  # a caller's clock starts only when the GPU is free for it
        self._engines: list[Engines] = []
        self._warm: set[str] = set()
        self._stopped = ""
        self._worker = threading.Thread(target=self._serve, name="edgeiris-gpu", daemon=True)
        self._worker.start()
        try:
            self._call(lambda: self._engines.append(Engines(plans)), FIRST_CALL_SECONDS)
        except BaseException:
            self.close()
            raise

    def run(self, network: str, inputs: Array) -> Array:
        patience = HANG_SECONDS if network in self._warm else FIRST_CALL_SECONDS
        outputs: Array = self._call(lambda: self._engines[0].run(network, inputs), patience)
        if not np.isfinite(outputs).all():
            raise BackendError(f"the {network} engine gave a NaN or an infinity")
        self._warm.add(network)
        return outputs

    def close(self) -> None:
        with self._turn:
            hung, self._stopped = bool(self._stopped), self._stopped or "the runner is closed"
            self._jobs.put(None)
        self._worker.join(0 if hung else _CLOSE_SECONDS)

    def _call(self, job: Callable[[], Any], patience: float) -> Any:
        with self._turn:
            if self._stopped:
                raise BackendError(self._stopped)
            outcome: Future[Any] = Future()
            self._jobs.put((job, outcome))
            try:
                return outcome.result(patience)
            except Overdue:
                self._stopped = f"the GPU did not answer within {patience:g} s"
                raise BackendError(self._stopped) from None

    def _serve(self) -> None:
        while item := self._jobs.get():
            job, outcome = item
            try:
                outcome.set_result(job())
            except BackendError as error:
                outcome.set_exception(type(error)(str(error)))  # without the traceback, which holds GPU objects
            except Exception as error:  # PyCUDA and TensorRT raise many kinds
                outcome.set_exception(BackendError(f"CUDA failed: {error}"))
        with suppress(Exception):  # a poisoned context refuses even to be released
            for engines in self._engines:
                engines.close()
        self._engines.clear()
