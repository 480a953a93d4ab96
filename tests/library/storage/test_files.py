import errno
import os
import signal
import subprocess
import sys

import pytest

from edgeiris.system import files

KILLED = """
import os, pathlib, sys
from edgeiris.system import files
if sys.argv[2] == "fat":
    del os.O_TMPFILE
folder = pathlib.Path(sys.argv[1])
with files.scratch(folder / "home") as private, files.replacing(folder / "stick/export") as file:
    (private / "copy").write_text("secret")
    file.write(b"secret"), file.flush()
    os.kill(os.getpid(), 9)
"""


@pytest.fixture
def fat(monkeypatch):
    monkeypatch.delattr(os, "O_TMPFILE", raising=False)


@pytest.mark.parametrize("kind", ["ext4", "fat"])
def test_what_a_kill_leaves_is_private_and_is_swept_up(tmp_path, fat, kind):
    (stick := tmp_path / "stick").mkdir(), (home := tmp_path / "home").mkdir()
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path, kind]).returncode == -signal.SIGKILL
    assert len(list(stick.iterdir())) == (kind == "fat")
    assert [own.stat().st_mode & 0o777 for own in home.iterdir()] == [0o700]
    files.sweep(home)
    with files.replacing(stick / "other"):
        pass
    assert (os.listdir(home), os.listdir(stick)) == ([], ["other"])


def test_a_sweep_spares_work_under_way_and_other_peoples_files(tmp_path, fat):
    (tmp_path / ".edgeiris-frontend").write_text("mine")
    with files.scratch(tmp_path) as private, files.replacing(tmp_path / "new") as file:
        (private / "copy").write_text("kept")
        file.write(b"kept"), file.flush()
        files.sweep(tmp_path)
        assert (private / "copy").exists()
    assert sorted(os.listdir(tmp_path)) == [".edgeiris-frontend", "new"]


def test_a_failed_write_names_its_file_and_leaves_the_old_one(tmp_path):
    (path := tmp_path / "file").write_text("old")
    with pytest.raises(OSError) as raised, files.replacing(path):
        raise OSError(errno.ENOSPC, "No space left on device")
    assert (raised.value.filename, path.read_text(), os.listdir(tmp_path)) == (str(path), "old", ["file"])


def test_a_scratch_folder_goes_though_a_signal_lands_while_it_is_being_deleted(tmp_path, monkeypatch):
    def interrupted(*_, **__):
        monkeypatch.undo()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), files.scratch(tmp_path) as private:
        (private / "copy").write_text("secret")
        monkeypatch.setattr(os, "unlink", interrupted)
    assert not list(tmp_path.iterdir())
