import shutil
import subprocess
import sys

import pytest

OFFLINE = ["unshare", "--map-root-user", "--net"]


def test_onnx_runtime_keeps_no_id_and_no_events_to_send_to_its_maker(tmp_path):
    if not shutil.which("unshare") or subprocess.run([*OFFLINE, "true"]).returncode:
        pytest.skip("a process cannot be cut off from the network here")
    program = "import edgeiris, edgeiris.synthetic as drawn; edgeiris.Recognizer('cpu').template(drawn.capture(1))"
    subprocess.run([*OFFLINE, shutil.which("env"), "-i", f"HOME={tmp_path}", sys.executable, "-c", program], check=True)
    assert list(tmp_path.iterdir()) == []
