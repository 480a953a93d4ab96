"""Call functions in another Python environment, over a pipe. This file runs on both sides, so it needs only NumPy."""

import os
import pickle
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]


class Peer:
    """`peer("name", *arguments)` calls a function that `module` serves."""

    def __init__(self, python, module):
        command = [os.path.abspath(python), "-m", f"tests.peers.{module}"]
        self._process = subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._lock = threading.Lock()

    def __call__(self, *call):
        with self._lock:
            _send(call, self._process.stdin)
            return _Reader(self._process.stdout).load()

    def close(self):
        self._process.communicate()


def serve(*functions):
    by_name = {function.__name__: function for function in functions}
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    while sys.stdin.buffer.peek(1):
        name, *arguments = _Reader(sys.stdin.buffer).load()
        _send(by_name[name](*arguments), replies)


def cpu_ms(work, *arguments):
    """Processor time, so that other programs on the machine count for little."""
    start = time.process_time()
    work(*arguments)
    return 1000 * (time.process_time() - start)


def _send(value, stream):
    _Writer(stream, protocol=4).dump(value)
    stream.flush()


class _Writer(pickle.Pickler):
    def persistent_id(self, value):  # NumPy 1 cannot read NumPy 2's own pickles
        return (value.tobytes(), value.dtype.str, value.shape) if isinstance(value, np.ndarray) else None


class _Reader(pickle.Unpickler):
    def persistent_load(self, saved):
        content, dtype, shape = saved
        return np.frombuffer(content, dtype).reshape(shape).copy()
