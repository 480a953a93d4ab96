import errno
import io
import math
import os
import random
import shutil
import signal
import subprocess
import zipfile
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from edgeiris import Gallery
from edgeiris.bundle import install
from edgeiris.bundle.bundle import Bundle
from edgeiris.bundle.home import Home
from edgeiris.storage.crops import Crops
from edgeiris.storage.database import Database
from edgeiris.storage.keys import write_new_key
from edgeiris.storage.people import People
from edgeiris_device.daemon.systemd import only_daemon
from edgeiris_device.transfer import backup_file
from edgeiris_device.transfer.recovery_key import recipient
from tests.library.storage.raw import damage
from tests.stored.test_stored import STORED


@pytest.fixture
def backed_up(cli, gallery, picture, tmp_path, home, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gallery.enroll("Wilhelmina", [picture(1, 0)], "left")
    cli("access", "Wilhelmina", "--card", "26:1:2")
    (home / "osdp.key").write_text("panel secret")
    install.install(Home(home), Bundle.load())
    assert "recovery-key" in cli("backup", "backup")[2]
    assert cli("recovery-key", "recovery")[0] == cli("backup", "backup")[0] == 0
    return tmp_path / "backup"


@pytest.mark.parametrize("sealed_key", [False, True])
def test_a_blank_device_becomes_the_lost_one(
    backed_up, cli, home, tmp_path, recognizer, picture, monkeypatch, sealed_key
):
    assert not any(secret in backed_up.read_bytes() for secret in (b"Wilhelmina", b"panel secret", b"SQLite"))
    before = cli("list", "--json")[1], cli("audit")[1].splitlines()[:-1], cli("model")[1]
    shutil.rmtree(home)
    if sealed_key:
        write_new_key(tmp_path / "credential")
        monkeypatch.setenv("EDGEIRIS_KEY_FILE", "credential")
    (key := tmp_path / "recovery").write_bytes(b"\xef\xbb\xbf" + key.read_bytes().replace(b"\n", b"\r\n"))
    assert cli("restore", "backup", "--recovery-key", "recovery")[:2] == (0, "restored a gallery of 1\n")
    assert (cli("list", "--json")[1], cli("audit")[1].splitlines()[:-1], cli("model")[1]) == before
    assert cli("audit", "--verify")[0] == 0 and (home / "osdp.key").read_text() == "panel secret"
    assert (home / "gallery.key").exists() != sealed_key
    with Gallery(home, recognizer) as gallery:
        assert gallery.identify(picture(1, 1)).person == "Wilhelmina"
    assert cli("backup", "again")[0] == cli("--home", "third", "restore", "again", "--recovery-key", "recovery")[0] == 0


def test_a_wrong_key_or_a_damaged_backup_changes_nothing(backed_up, cli, tmp_path):
    whole = backed_up.read_bytes()
    write_new_key(tmp_path / "other")
    flipped = whole[:9000] + bytes([whole[9000] ^ 1]) + whole[9001:]
    for content, key, cause in [
        (whole, "other", "another recovery key"),
        (whole[:-1], "recovery", "cut short"),
        (whole[:20], "recovery", "damaged"),
        (flipped, "recovery", "damaged"),
        (b"", "recovery", "not an edgeiris backup"),
    ]:
        backed_up.write_bytes(content)
        code, _, err = cli("restore", "backup", "--recovery-key", key, "--replace")
        assert (code, cause in err) == (2, True), err
    assert "Wilhelmina" in cli("list")[1]


def test_nothing_is_overwritten_unasked(backed_up, cli, home, gallery, picture):
    gallery.enroll("later", [picture(2, 0)], "left")
    gallery.close()
    assert "holds something else" in cli("backup", "recovery")[2]
    restore = "restore", "backup", "--recovery-key", "recovery"
    assert "--replace" in cli(*restore)[2]
    with only_daemon(home):
        assert "already running" in cli(*restore, "--replace")[2]
    assert cli(*restore, "--replace")[0] == 0 and "later" not in cli("list")[1]
    (aside,) = home.glob("before-restore-*")
    assert "later" in cli("--home", aside, "--key-file", home / "gallery.key", "list")[1]


RESTORE = "restore", "backup", "--recovery-key", "recovery", "--replace"
needs_age = pytest.mark.skipif(not shutil.which("age"), reason="age is not installed")


@pytest.fixture
def small(cli, home, tmp_path, monkeypatch):
    """A backup of a gallery whose one image is noise, so that no model is needed."""
    monkeypatch.chdir(tmp_path)
    with closing(Database(home)) as database:
        Crops(database).add(People(database).add("ann").id, "left", random.Random(0).randbytes(300_000))
    assert cli("recovery-key", "recovery")[0] == cli("backup", "backup")[0] == 0
    return tmp_path / "backup"


def hidden(*folders):
    return [own for folder in folders for own in folder.glob(".*")]


@needs_age
def test_age_and_tar_alone_turn_a_backup_into_a_home_folder_and_back(small, cli, tmp_path):
    subprocess.run("mkdir out && age -d -i recovery backup | tar -x -C out", shell=True, check=True)
    assert "ann" in cli("--home", "out", "list")[1] and "intact" in cli("--home", "out", "audit", "--verify")[1]
    subprocess.run("age-keygen -o theirs && age-keygen -y theirs > public", shell=True, check=True)
    subprocess.run("age -d -i recovery backup | age -R public -o again", shell=True, check=True)
    assert cli("recovery-key", "public")[0] == cli("backup", "backup")[0] == 0
    for name in ("again", "backup"):
        assert cli("--home", f"{name}-home", "restore", name, "--recovery-key", "theirs")[0] == 0


@needs_age
def test_a_recovery_key_of_0_2_0_opens_old_and_new_backups_here_and_with_age(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    zipfile.ZipFile(STORED / "site-format-1.zip").extractall()
    assert (
        cli(*RESTORE)[0] == cli("backup", "new")[0] == cli("recovery-key", "recovery", "--for-age", "identity")[0] == 0
    )
    assert "holds something else" in cli("recovery-key", "recovery", "--for-age", "authority")[2]
    subprocess.run("age -d -i identity -o new.tar new", shell=True, check=True)
    for name, key in (("new", "recovery"), ("backup", "identity")):
        assert cli("--home", f"{name}-home", "restore", name, "--recovery-key", key)[0] == 0
        assert "Zoë" in cli("--home", f"{name}-home", "list")[1]
    whole = Path("backup").read_bytes()
    for content, key, cause in ((whole[:-1], "recovery", "cut short"), (whole, "home/gallery.key", "another recovery")):
        Path("backup").write_bytes(content)
        assert cause in cli("restore", "backup", "--recovery-key", key, "--replace")[2]


def test_a_mistyped_age_key_is_not_taken_for_a_secret_of_the_old_kind(small, cli):
    Path("mistyped").write_text(Path("recovery").read_text()[:-2])
    assert "mistyped or cut short" in cli("recovery-key", "mistyped")[2]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"backup.json": b'{"format": 3, "time": 0}'}, "newer release"),
        ({"backup.json": b"[]"}, "not an edgeiris backup"),
        ({"bundles/../../outside": b"x"}, "which no backup does"),
        ({}, "holds no gallery"),
    ],
)
def test_another_age_file_changes_nothing(small, cli, home, tmp_path, files, cause):
    with closing(Database(home)) as database, small.open("wb") as file:
        backup_file.write(file, recipient(database), 0, files)
    code, _, err = cli(*RESTORE)
    assert (code, cause in err, hidden(home), list(home.glob("before-*"))) == (2, True, [], []), err


@pytest.mark.parametrize(
    ("table", "said"), [("crops", "left eye of 'ann'"), ("people", "of people"), ("audit", "lost 1 record")]
)
def test_a_damaged_gallery_is_saved_with_a_warning_and_never_over_a_sound_backup(small, cli, home, table, said):
    sound = small.read_bytes()
    damage(home, table, "rowid = 1")
    code, out, err = cli("backup", "backup")
    assert (code, said in err, "backup.damaged" in out, small.read_bytes()) == (2, True, True, sound)
    assert Path("backup.damaged").exists()


def test_a_damaged_audit_record_does_not_stop_a_persons_export(backed_up, cli, home):
    damage(home, "audit", "number = 1")
    assert cli("export", "Wilhelmina", "her.zip")[0] == 0
    log = zipfile.ZipFile("her.zip").read("audit.csv").decode()
    assert "damaged" in log and "edited" in log


STOPPED = """
import os, sys, tqdm
from edgeiris_device.cli import main
del os.O_TMPFILE  # as on a stick
tqdm.tqdm.update = lambda *_: os.kill(os.getpid(), int(sys.argv[1]))
main(sys.argv[2:])
"""


@pytest.mark.parametrize("command", [("backup", "backup"), RESTORE])
def test_a_stopped_command_leaves_nothing_and_a_killed_one_nothing_that_lasts(
    small, cli, home, tmp_path, python, command
):
    before = small.read_bytes()
    stopped = python(STOPPED, int(signal.SIGTERM), *command)
    assert (stopped.returncode, stopped.stderr, hidden(home, tmp_path)) == (-signal.SIGTERM, "", [])
    assert python(STOPPED, int(signal.SIGKILL), *command).returncode == -signal.SIGKILL
    assert not any(b"SQLite" in own.read_bytes() for own in hidden(tmp_path))
    assert "ann" in cli("list")[1] and (hidden(home), small.read_bytes()) == ([], before)


def test_a_restore_cut_short_at_any_rename_leaves_the_old_gallery_or_the_new(small, cli, home, tmp_path, monkeypatch):
    cli("access", "ann", "--name", "renamed")
    (home / "osdp.key").write_text("panel secret")
    rename, states = os.rename, []

    def noting(*arguments):
        subprocess.run(["cp", "-a", home, state := tmp_path / f"cut-{len(states)}"], check=True)
        states.append(state)
        rename(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "rename", lambda path, target: noting(path, target) or target)
        assert cli(*RESTORE)[0] == 0
    assert len(states) > 4
    for number, state in enumerate([*states, home]):
        assert cli("--home", state, "audit", "--verify")[0] == 0
        assert len(list(state.glob("before-restore-*/gallery.db"))) == bool(number) and not hidden(state)
        assert ("restored" in cli("--home", state, "audit")[1]) == bool(number)


@pytest.mark.parametrize("command", [("backup", "backup"), RESTORE])
def test_a_nearly_full_disk_is_named_before_the_work_starts(small, cli, home, monkeypatch, command):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=50_000_000))
    code, _, err = cli(*command)
    assert (code, "50 MB are free" in err, err.count("\n"), hidden(home)) == (2, True, 1, [])


@pytest.mark.parametrize("short_by", [1, 200_000])
def test_a_stick_that_fills_is_never_taken_for_a_finished_backup(small, home, short_by):
    class Stick(io.BytesIO):
        room = math.inf

        def write(self, content):
            if self.tell() + len(content) > self.room - short_by:
                raise OSError(errno.ENOSPC, "No space left on device")
            return super().write(content)

    with closing(Database(home)) as database:
        files, to = {"gallery.db": bytes(300_000)}, recipient(database)
    backup_file.write(roomy := Stick(), to, 0, files)
    Stick.room = roomy.tell() - 400  # age's header varies in length
    with pytest.raises(OSError, match="No space"):
        backup_file.write(Stick(), to, 0, files)
