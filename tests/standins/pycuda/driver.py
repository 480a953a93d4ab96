"""Rejects what the CUDA driver rejects. Queued work happens only at `synchronize`, so an early read gets poison."""

import atexit
import os
import threading
import weakref

import numpy as np

allocations = []  # sizes, in order
streams = []
memory = weakref.WeakValueDictionary()  # by address
trouble = []  # callables, of which `synchronize` runs one first
_stacks = {}  # by thread
_locked = []
_ready = []


class Error(Exception):
    pass


def need_context():
    if not _stacks.get(threading.get_ident()):
        raise Error("invalid device context: no context is current in this thread")


@atexit.register
def _abort_if_pushed():
    if _stacks.get(threading.get_ident()) or (any(_stacks.values()) and not os.environ.get("STANDIN_MAY_HANG")):
        os.abort()


def init():
    if os.environ.get("STANDIN_NO_GPU"):
        raise Error("cuInit failed: no CUDA-capable device is detected")
    _ready.append(True)


class Device:
    def __init__(self, number):
        if not _ready or number:
            raise Error("not initialised, or no such device")

    def retain_primary_context(self):
        return Context()


class Context:
    def push(self):
        _stacks.setdefault(threading.get_ident(), []).append(self)

    @staticmethod
    def pop():
        need_context()
        _stacks[threading.get_ident()].pop()


class DeviceAllocation:
    def __init__(self, size):
        self.bytes = np.full(size, 0xFF, np.uint8)  # NaN as float32
        memory[int(self)] = self

    def __int__(self):
        return self.bytes.ctypes.data


class Stream:
    def __init__(self):
        need_context()
        self.queue = []
        streams.append(self)
        self.handle = len(streams)

    def synchronize(self):
        need_context()
        if trouble:
            trouble.pop()(self)
        while self.queue:
            self.queue.pop(0)()


def mem_alloc(size):
    need_context()
    allocations.append(size)
    return DeviceAllocation(size)


def pagelocked_empty(shape, dtype):
    need_context()
    array = np.empty(shape, dtype)
    allocations.append(array.nbytes)
    _locked.append((array.ctypes.data, array.nbytes))
    return array


def _checked(device, host):
    need_context()
    if not host.flags.c_contiguous or not any(0 <= host.ctypes.data - at <= size - host.nbytes for at, size in _locked):
        raise Error("an asynchronous copy needs contiguous page-locked memory")
    if host.nbytes > len(memory[int(device)].bytes):
        raise Error("invalid argument: the device buffer is too short")
    return memory[int(device)].bytes[: host.nbytes], host.reshape(-1).view(np.uint8)


def memcpy_htod_async(destination, source, stream):
    device, host = _checked(destination, source)
    stream.queue.append(lambda: np.copyto(device, host))


def memcpy_dtoh_async(destination, source, stream):
    device, host = _checked(source, destination)
    host[:] = 0xFF
    stream.queue.append(lambda: np.copyto(host, device))
