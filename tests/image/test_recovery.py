"""One door in no fleet, in order: it is reloaded, hangs, has its key sealed, and loses its power."""

import io
import re
import tarfile
import zipfile
from itertools import count

import pytest

from tests.image.board import until
from tests.image.conftest import door_at_work
from tests.image.terminal import GRANTED, png
from tests.image.tpm import TpmTerminal

EYES = count(100)


@pytest.fixture(scope="module")
def door(flash):
    return door_at_work(flash, open_seconds=3, kind=TpmTerminal)


def test_a_gpio_line_is_driven_and_read_through_the_kernel(door):
    config = door.shell("cat /etc/edgeiris/door.toml")
    lit = config.replace('"v4l2"', '"v4l2"\nilluminator = { line = 1, steady = true }')
    tamper = 'tamper = { type = "gpio", line = 2, active = "low" }'
    try:
        door.shell("cat >/etc/edgeiris/door.toml", f"{lit}\n[inputs]\n{tamper}".encode())
        door.shell("systemctl restart edgeiris")
        assert door.wait_until_working()["alarms"] == ["tamper"]
        print(lines := door.shell("cat /sys/kernel/debug/gpio"))
        assert re.search(r"edgeiris *\) out hi", lines)
    finally:
        door.shell("cat >/etc/edgeiris/door.toml && systemctl restart edgeiris", config.encode())
        door.wait_until_working()


def test_a_reload_and_a_restart_log_no_fault(door):
    faults = door.shell("edgeiris audit --event fault")
    door.shell("systemctl reload edgeiris")
    until(lambda: door.shell("edgeiris audit --event reloaded --format jsonl"))
    door.shell("systemctl restart edgeiris")
    door.wait_until_working()
    assert door.shell("edgeiris audit --event fault") == faults


def test_a_daemon_that_hangs_with_the_door_open_is_replaced_and_the_door_locked(door):
    process = door.unit("MainPID")
    door.shell(f"edgeiris unlock && kill -STOP {process}")
    assert door.relay.on
    until(lambda: not door.relay.on)
    assert "Watchdog timeout" in door.shell("journalctl -b -u edgeiris")
    assert door.visit(1) == GRANTED
    assert door.unit("MainPID") != process


def test_the_key_is_sealed_once_there_is_a_tpm_and_opens_with_nothing_else(door):
    """It stays sealed through the tests that follow."""
    door.fit_tpm()
    door.shell("systemctl restart edgeiris")
    until(lambda: b"sealed to a TPM" in door.attempt("head -1 /var/lib/edgeiris/gallery.key").stdout)
    door.wait_until_working()
    print(door.shell("edgeiris doctor"))
    assert b"is sealed" in door.attempt("EDGEIRIS_TPM=/dev/none edgeiris list").stderr


def test_four_power_cuts_in_enrolment_lose_nobody_who_was_acknowledged(door):
    acknowledged = ["ann"]
    for _ in range(4):
        with tarfile.open(fileobj=(pictures := io.BytesIO()), mode="w") as archive:
            for eye in (next(EYES) for _ in range(15)):
                entry, content = tarfile.TarInfo(f"new/{eye}.png"), png(eye)
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
        door.shell("tar -C /tmp -x", pictures.getvalue())
        with door.start_python("enrol.py", "/tmp/new") as enrolling:
            new = door.cut_power_soon(enrolling, 15)
        assert 0 < len(new) < 15
        acknowledged += new
        door.boot_locked()
        assert door.names() >= set(acknowledged)
        door.shell("edgeiris audit --verify")
    assert door.visit(int(acknowledged[-1])) == GRANTED


def test_the_support_file_has_the_journal_of_earlier_boots_and_no_name(door):
    door.shell("edgeiris support /tmp/support.zip")
    with zipfile.ZipFile(io.BytesIO(door.attempt("cat /tmp/support.zip").stdout)) as archive:
        words = b" ".join(map(archive.read, archive.namelist()))
    assert b"Watchdog timeout" in words
    assert b"ann" not in words.replace(b'"', b" ").split()


def test_the_boards_watchdog_resets_a_hung_kernel(door):
    boot, machine = door.boot_id(), door.shell("cat /etc/machine-id")
    assert door.shell("cd /sys/class/watchdog/watchdog0; cat state timeout").split() == ["active", "30"]
    # A hung kernel spins, and each of its seconds takes the emulator many.
    manager = "org.freedesktop.systemd1 /org/freedesktop/systemd1 org.freedesktop.systemd1.Manager"
    door.shell(f"busctl set-property {manager} RuntimeWatchdogUSec t 4000000")
    with door.start("echo 0 >/proc/sys/kernel/panic; echo c >/proc/sysrq-trigger") as hang:
        until(lambda: "end Kernel panic" in door.console())  # with panic=0, it would stay so for ever
        door.log_out()
        hang.kill()
    until(lambda: door.boot_id() not in (None, boot))
    assert door.visit(1) == GRANTED
    assert door.shell("cat /etc/machine-id") == machine
