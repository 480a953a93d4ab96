"""Keys and a TPM. swtpm stands in for the chip, behind a pseudo-terminal in place of /dev/tpmrm0."""

import os
import shutil
import subprocess
import threading
import tty
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pytest

from edgeiris.storage import tpm
from edgeiris.storage.database import Database
from edgeiris.storage.keys import is_sealed
from edgeiris.storage.people import People
from edgeiris_device.access.clock import Clock
from edgeiris_device.cli.storage_checks import examine_storage
from edgeiris_device.config.terminal import read_config
from edgeiris_device.daemon.chores import Chores
from edgeiris_device.decision.loaded import Loaded
from edgeiris_device.decision.site_clock import SiteClock
from edgeiris_device.hardware.osdp import OsdpConfig
from tests.device.daemon.rig import CONFIG

needs_swtpm = pytest.mark.skipif(not shutil.which("swtpm"), reason="swtpm is not installed")


@contextmanager
def software_tpm(state):
    """Its device. Leaving the block cuts its power."""
    state.mkdir(exist_ok=True)
    far, near = os.openpty()
    tty.setraw(near)
    command = f"swtpm chardev --tpm2 --fd {far} --tpmstate dir={state} --flags not-need-init,startup-clear"
    with subprocess.Popen(command.split(), pass_fds=[far]) as chip:
        os.close(far)
        try:
            yield os.ttyname(near)
        finally:
            chip.kill()
            os.close(near)


@pytest.fixture
def boot(tmp_path, monkeypatch):
    """boot(name): switch on with that TPM, or with none."""
    with ExitStack() as power:

        def switch_on(name):
            power.close()
            tpm.derive.cache_clear()
            device = power.enter_context(software_tpm(tmp_path / name)) if name else tmp_path / "no-tpm"
            monkeypatch.setenv("EDGEIRIS_TPM", str(device))

        monkeypatch.chdir(tmp_path)
        yield switch_on


def keys_finding(home):
    with closing(Database(home)) as database:
        return next(examine_storage(database))


def panel_key(home):
    return OsdpConfig.model_construct(key_file=None).key(home)


def anywhere_in(home, secret):
    return subprocess.run(["grep", "-rqF", secret.strip(), home]).returncode == 0


@needs_swtpm
def test_new_keys_are_sealed_and_open_only_with_that_tpm_however_often_the_power_is_cut(boot, home, cli):
    boot("ours")
    assert cli("token", "add", "t")[0] == 0
    panel = panel_key(home)
    assert cli("key", "osdp")[1] == f"{panel.hex()}\n"
    assert not anywhere_in(home, panel.hex()) and not anywhere_in(home, cli("key", "gallery")[1])
    for name, cause in (("theirs", "another or a cleared TPM"), (None, "No such file")):
        boot(name)
        code, _, err = cli("list")
        assert (code, cause in err) == (2, True), err
    for _ in range(5):  # a key under dictionary protection would be locked out after three
        boot("ours")
        assert (cli("list")[0], panel_key(home)) == (0, panel)
    assert "make a backup" in keys_finding(home).detail


@needs_swtpm
def test_the_daemon_seals_the_keys_of_an_earlier_release_and_no_command_does(boot, gallery, home, tmp_path, cli):
    panel, key = panel_key(home), (home / "gallery.key").read_text()
    boot("ours")
    assert cli("list")[0] == 0 and "until the daemon" in keys_finding(home).detail
    (tmp_path / "door.toml").write_text(CONFIG)
    with (home / "gallery.key").open() as old_blocks:
        for _ in range(2):
            Chores(SiteClock(Clock())).run(Loaded(read_config(tmp_path / "door.toml"), gallery.recognizer, gallery))
        for thread in threading.enumerate():
            if thread.name == "sealing":
                thread.join()
        assert set(old_blocks.read()) == {"\0"}
    assert not anywhere_in(home, key) and not anywhere_in(home, panel.hex())
    boot("ours")
    assert (cli("list")[0], cli("key", "gallery")[1], panel_key(home)) == (0, key, panel)
    assert cli("key", "gallery", "--unseal")[0] == 0 and (home / "gallery.key").read_text() == key


@needs_swtpm
def test_a_backup_outlives_the_tpm(boot, home, cli):
    boot("first")
    with closing(Database(home)) as database:
        People(database).add("ann")
    panel = panel_key(home)
    assert cli("recovery-key", "recovery")[0] == cli("backup", "backup")[0] == 0
    assert keys_finding(home).state == "ok" and not is_sealed(Path("recovery"))
    boot("replacement")
    assert cli("restore", "backup", "--recovery-key", "recovery", "--replace")[0] == 0
    assert "ann" in cli("list")[1] and panel_key(home) == panel
    assert is_sealed(home / "gallery.key") and is_sealed(home / "osdp.key")


def test_with_no_tpm_doctor_says_what_a_thief_would_get(boot, home):
    boot(None)
    panel_key(home)
    finding = keys_finding(home)
    assert finding.state == "note" and all(word in finding.detail for word in ("thief", "eye image", "OSDP key"))


def test_a_tpm_that_does_not_answer_leaves_a_working_door_and_fails_doctor(boot, home, tmp_path, caplog):
    boot(None)
    (tmp_path / "no-tpm").touch()
    finding = keys_finding(home)
    assert (finding.state, "TPM 2.0" in finding.detail, "is not sealed" in caplog.text) == ("fail", True, True)


def test_the_installed_command_names_the_tpm(tmp_path):
    launcher = (Path(__file__).parents[2] / "systemd/edgeiris.launcher").read_text()
    as_the_service = launcher.replace("$(id -u)", "1").replace("exec /usr/bin/python3", "exec printenv EDGEIRIS_TPM #")
    assert subprocess.check_output(["sh", "-c", as_the_service], env={"PATH": os.defpath}) == b"/dev/tpmrm0\n"
