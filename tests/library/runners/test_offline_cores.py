import json
import sys

import pytest

from edgeiris import Recognizer
from edgeiris.errors import BackendError
from edgeiris.runners import half, ort


@pytest.fixture
def board(monkeypatch, tmp_path):
    """board(machine, online, source): six cores, and an ONNX Runtime whose import runs `source`."""

    def build(machine, online, source):
        (tmp_path / "present").write_text("0-5\n")
        (tmp_path / "online").write_text(f"{online}\n")
        (tmp_path / "onnxruntime.py").write_text(source)
        monkeypatch.setattr(ort, "_CPUS", tmp_path)
        monkeypatch.setattr(ort.platform, "machine", lambda: machine)
        monkeypatch.syspath_prepend(tmp_path)

    real = sys.modules.pop("onnxruntime", None)
    yield build
    sys.modules.pop("onnxruntime", None)
    sys.modules.update({"onnxruntime": real} if real else {})


def test_an_import_that_aborts_is_named_and_the_classic_path_serves(board, cli):
    board("aarch64", "0-3", "import os; os.abort()")
    for needs_it in (lambda: Recognizer("cpu"), lambda: Recognizer("tensorrt"), lambda: half.to_half(b"")):
        with pytest.raises(BackendError, match=r"offline \(present 0-5, online 0-3\); bring them all online"):
            needs_it()
    with Recognizer() as recognizer:
        assert recognizer.backend == "classic" and "cores are offline" in recognizer.runner.note
    code, out, _ = cli("doctor", "--json")
    findings = {finding["part"]: finding for finding in map(json.loads, out.splitlines())}
    assert (code, findings["classic"]["state"]) == (2, "ok") and "nvpmodel" in findings["cpu"]["detail"]


@pytest.mark.parametrize(
    ("machine", "online", "imports"), [("aarch64", "0-3", 2), ("aarch64", "0-5", 1), ("x86_64", "0-3", 1)]
)
def test_only_arm_with_cores_offline_pays_for_a_child_and_only_once(board, tmp_path, machine, online, imports):
    board(machine, online, f"with open({str(tmp_path / 'imports')!r}, 'a') as file: file.write('x')")
    assert ort.import_onnxruntime() is ort.import_onnxruntime()
    assert (tmp_path / "imports").read_text() == "x" * imports


def test_another_failure_is_not_put_down_to_the_cores(board):
    board("aarch64", "0-3", "raise ImportError('libstdc++ is too old')")
    with pytest.raises(BackendError, match=r"does not load \(libstdc"):
        ort.import_onnxruntime()
