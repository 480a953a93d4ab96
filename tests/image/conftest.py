"""`make test-image` builds what these tests need, and runs them. The usual test command leaves them out."""

import shutil
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from tests.image.board import run
from tests.image.terminal import DOOR, Terminal

PROJECT = Path(__file__).parents[2]
BUILT = PROJECT / "build/image"
IMAGE = BUILT / "test.img"
KEY = BUILT / "test-key"  # it signs releases, and logs in


def door_config(open_seconds=1):
    return DOOR.format(key=KEY.with_suffix(".pub").read_text().strip(), open_seconds=open_seconds)


def copy_project(folder):
    folder.mkdir()
    run("sh", "-c", 'git ls-files -z | xargs -0 cp --parents -t "$0"', folder, cwd=PROJECT)


@pytest.fixture(scope="module")
def flash(tmp_path_factory):
    """flash(setup, **options): a terminal with the image, and that text as the setup file on its boot partition."""
    with ExitStack() as stack:

        def flashed(setup=None, kind=Terminal, **options):
            terminal = stack.enter_context(closing(kind(tmp_path_factory.mktemp("board"), IMAGE, KEY, **options)))
            terminal.write_boot_partition(IMAGE, setup)
            return terminal

        assert shutil.which("qemu-system-aarch64") and IMAGE.exists(), "run these tests with: make test-image"
        yield flashed


def door_at_work(flash, open_seconds=1, **options):
    """A terminal in no fleet that knows the eye 1 as `ann`."""
    terminal = flash(door_config(open_seconds), **options)
    terminal.plug_relay()
    terminal.plug_camera()
    terminal.power_on()
    terminal.wait_until_working()
    terminal.enrol("ann", 1)
    return terminal
