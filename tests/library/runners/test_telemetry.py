import os
import shutil
import subprocess
import sys

import pytest

OFFLINE = ["unshare", "--map-root-user", "--net"]


def test_onnx_runtime_keeps_no_id_and_no_events_to_send_to_its_maker(tmp_path):
    if not shutil.which("unshare") or subprocess.run([*OFFLINE, "true"]).returncode:
        pytest.skip("a process cannot be cut off from the network here")
    program = "import edgeiris, edgeiris.synthetic as drawn; edgeiris.Recognizer('cpu').template(drawn.capture(1))"
    emulator = {name: value for name, value in os.environ.items() if name.startswith("QEMU_")}
    command = [shutil.which(OFFLINE[0]), *OFFLINE[1:], sys.executable, "-c", program]
    subprocess.run(command, env={"HOME": tmp_path, **emulator}, check=True)
    assert list(tmp_path.iterdir()) == []
