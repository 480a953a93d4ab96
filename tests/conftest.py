import os
import subprocess
import sys
from functools import cache

import pytest
from hypothesis import settings

import edgeiris
from edgeiris import synthetic
from edgeiris_device.cli import main
from edgeiris_device.cli.arguments import build_parser

pytest_plugins = ["tests.standins.fixtures"]

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("quick")
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")  # the workers already fill the cores
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # some tests import ONNX Runtime themselves


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in ("EDGEIRIS_KEY_FILE", "EDGEIRIS_TPM", "CREDENTIALS_DIRECTORY", "NOTIFY_SOCKET"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("EDGEIRIS_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def recognizer():
    return edgeiris.Recognizer("cpu")


@pytest.fixture(scope="session")
def picture():
    """picture(eye, number): a drawn eye. Shared, so do not write to it."""
    return cache(synthetic.capture)


@pytest.fixture(scope="session")
def face():
    """face(left, right, number, **pose): a drawn frame with two eyes. Shared, so do not write to it."""
    return cache(synthetic.face)


@pytest.fixture(scope="session")
def template(recognizer, picture):
    return cache(lambda eye, number=0: recognizer.template(picture(eye, number)))


@pytest.fixture
def gallery(home, recognizer):
    with edgeiris.Gallery(home, recognizer) as opened:
        yield opened


@pytest.fixture
def saved(tmp_path):
    """saved(name, image): the path of a new image file."""
    import PIL.Image

    def save(name, image):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        PIL.Image.fromarray(image).save(tmp_path / name, compress_level=1)
        return str(tmp_path / name)

    return save


@pytest.fixture(scope="session")
def parser():
    return build_parser()


@pytest.fixture
def cli(capsys, monkeypatch, parser):
    """cli(*arguments): the exit code, stdout and stderr of `edgeiris`."""
    monkeypatch.setattr("edgeiris_device.cli.arguments.build_parser", lambda: parser)

    def run(*arguments):
        capsys.readouterr()
        code = main([str(argument) for argument in arguments])
        return code, *capsys.readouterr()

    return run


@pytest.fixture
def python():
    """python(source, *arguments): run it in a process of its own."""

    def run(source, *arguments):
        command = [sys.executable, "-c", source, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, timeout=120)

    return run
