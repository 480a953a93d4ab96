"""Make examples on every core. The work is many short NumPy calls, for which threads would queue."""

import multiprocessing
import os
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

import cv2
from tqdm import tqdm

Result = TypeVar("Result")
_inherited: list[Callable[[int], Any]] = []  # workers are forked, so the images are shared and never pickled


def each(name: str, work: Callable[[int], Result], count: int) -> Iterator[Result]:
    """`work(0)`, `work(1)` and so on, in order. `work` must not use PyTorch."""
    cores, threads = len(os.sched_getaffinity(0)), cv2.getNumThreads()
    cv2.setNumThreads(1)  # OpenCV's own threads would not survive the fork
    _inherited.append(work)
    pool = ProcessPoolExecutor(cores, multiprocessing.get_context("fork"))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # the other threads, PyTorch's and tqdm's, are idle
            results = pool.map(_work, range(count), chunksize=min(4, 1 + count // 1000))
        yield from tqdm(results, name, count, mininterval=1)
    finally:
        pool.shutdown(cancel_futures=True)
        _inherited.pop()
        cv2.setNumThreads(threads)


def _work(number: int) -> Any:
    return _inherited[-1](number)
