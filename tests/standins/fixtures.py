import importlib
import sys
from pathlib import Path

import pytest

FOLDER = Path(__file__).parent
_MODULES = ("tensorrt", "pycuda", "pycuda.driver")


@pytest.fixture
def standins(monkeypatch):
    """The stand-ins in place of TensorRT and PyCUDA, here and in child processes. Gives the driver."""
    monkeypatch.syspath_prepend(FOLDER)
    monkeypatch.setenv("PYTHONPATH", str(FOLDER))
    for name in _MODULES:
        monkeypatch.delitem(sys.modules, name, raising=False)
    yield importlib.import_module("pycuda.driver")
    for name in _MODULES:
        sys.modules.pop(name, None)


@pytest.fixture
def engines(standins, home):
    """A home whose engines are already built."""
    from edgeiris_export.cli import main

    assert main(["engine", "--out", str(home / "engines")]) == 0
    return home / "engines"
