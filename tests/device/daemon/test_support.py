import ast
import base64
import io
import json
import os
import re
import sys
import zipfile
from pathlib import Path

import pytest

from edgeiris_device.cli.support import health, machine, vocabulary
from edgeiris_device.cli.support.configuration import describe_config
from edgeiris_device.cli.support.redaction import redacted, redacted_fields
from edgeiris_device.transfer.audit_export import as_text, readable
from tests.device.daemon.rig import visit

NAMES = ["Zebulon Quax", "Grant Power", "Will Block", "An Do", "mark", "李雷", "O'Malley", "j.smith", "ann_lee"]
CARD = "26:201:54321"
KEY = "9f3c61d0a7b24e58" * 2
PLANTED = [*NAMES, CARD, "54321", "201", KEY, base64.b64encode(bytes.fromhex(KEY)).decode(), "zq@example.org"]
LEAKY_CONFIG = f"""
# Fitted for Zebulon Quax
Quax = 54321
[camera]
type = "command"
command = ["/home/zebulon/ffmpeg", "-i", "rtsp://zebulon:hunter2@cam/", "-p", "firmware", "54321"]
width = 752
format = "Quax"
[relay]
type = "lcus"
port = "/dev/serial/by-id/usb-Quax_54321"
[door]
groups = ["Quax family"]
[web]
title = "Zebulon's door"
consent = '''
I agree, and may write to Zebulon Quax.'''
key = "{KEY}"
[fleet]
broker = "quax.example.org"
invitation = "{KEY}"
name = 54321
[system]
ssh_keys = ["ssh-ed25519 {KEY} zebulon@laptop"]
[Zebulon]
width = 54321
"""


def leaks(text, secrets):
    words = {word for secret in secrets for word in (secret, *secret.split())}
    return {word for word in words if re.search(rf"(?<![^\W_]){re.escape(word)}(?![^\W_])", text)}


def unpacked(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


@pytest.fixture
def journal(tmp_path, monkeypatch):
    """journal(boot, *messages): what journalctl gives, for the services and for the kernel."""
    (folder := tmp_path / "bin").mkdir()
    (folder / "journalctl").write_text(f'#!/bin/sh\ncat "{folder}/$1"')
    (folder / "journalctl").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")

    def write(boot, *messages):
        entries = (
            {"MESSAGE": own, "__REALTIME_TIMESTAMP": "0", "_SYSTEMD_UNIT": "edgeiris.service"} for own in messages
        )
        (folder / f"--boot={boot}").write_text("".join(f"{json.dumps(entry)}\n" for entry in entries))

    return write


@pytest.mark.slow
def test_no_message_of_ours_gives_away_what_is_put_into_it():
    messages = [node.values for node in vocabulary._nodes() if isinstance(node, ast.JoinedStr)]
    assert len(messages) > 500
    for parts in messages:
        fixed = [part.value if isinstance(part, ast.Constant) else None for part in parts]
        secrets = [secret for secret in PLANTED if not leaks(" ".join(filter(None, fixed)), [secret])]
        for secret in (own for own in secrets if not own.isdecimal()):  # where a port or a size goes, a number stays
            assert not leaks(redacted("".join(part or secret for part in fixed)), secrets), fixed


@pytest.mark.parametrize(
    "line",
    [
        "camera: camera.device: /dev/video0 is busy; stop the program that uses it",
        "camera: /dev/video0 gives no frames (No such device); check its cable",
        "relay.port: /dev/ttyUSB0 does not exist; plug the device in, or correct the path",
        "gallery: /var/lib/edgeiris/gallery.db: database disk image is malformed",
        "alarm raised: held_open",
        "edgeiris.service: Main process exited, code=killed, status=6/ABRT",
        "edgeiris.service: Failed with result 'watchdog'.",
        "usb 1-1.2: device not accepting address, error -71",
        "hwmon hwmon1: Undervoltage detected",
    ],
)
def test_what_an_engineer_needs_stays_whole(line):
    assert redacted(line) == line


def test_a_traceback_keeps_its_places_and_a_status_its_counts():
    frame = '  File "/home/zebulon/.venv/lib/python3.10/site-packages/edgeiris/{}.py", line 7, in load'
    assert redacted(frame.format("errors")) == "File edgeiris/errors.py, line 7, in load"
    assert not leaks(redacted(frame.format("zebulon")), ["zebulon"])
    assert redacted("KeyError: 'door'") == "KeyError: …"
    status = {"frames": 9, "fleet": {"devices": {"Quax": {"online": True}, "Zebulon": {"online": False}}}}
    assert redacted_fields(status) == {
        "frames": 9,
        "fleet": {"devices": {"… (1)": {"online": True}, "… (2)": {"online": False}}},
    }


@pytest.mark.parametrize("ending", ["", "Zebulon Quax", 'title = "Quax\n', "[Zebulon]"])
def test_a_config_shows_its_numbers_and_choices_and_nobodys_text(tmp_path, ending):
    (tmp_path / "Quax.toml").write_text(LEAKY_CONFIG + ending)
    about = describe_config(tmp_path / "Quax.toml")
    assert not re.search(f"(?i)zebulon|quax|hunter|firmware|54321|{KEY}", json.dumps(about))
    if ending:
        assert "not valid TOML" in about["problem"] and "line 27" in about["problem"]
    else:
        assert "unknown key" in about["problem"]
        assert about["settings"]["camera"]["width"] == 752
        assert about["settings"]["relay"] == {"type": "lcus", "port": "/dev/serial/by-id/…"}


def test_beside_a_running_door_nothing_planted_comes_out_and_nothing_is_touched(
    running, config, gallery, home, cli, picture, journal, relay, tmp_path, monkeypatch
):
    gallery.enroll("Zebulon Quax", [picture(101, 0), picture(101, 1)], "left")
    assert cli("access", "ann", "--card", CARD)[0] == 0
    monkeypatch.setattr(sys, "stdin", io.StringIO("correct-hunter2-horse\n"))
    monkeypatch.setenv("SUDO_USER", "j.smith")
    assert cli("account", "add", "mark")[0] == 0
    token = cli("token", "add", "ann_lee")[1].strip()
    ids = [person.id for person in gallery.people()]
    key = (home / "gallery.key").read_text().strip()
    secrets = [*PLANTED, "ann", "hunter2", "zebulon", token, key, *ids]
    secrets.remove("201")  # a time may hold it
    assert cli("remove", "Zebulon Quax")[0] == 0
    gallery.audit.append("fault", part="gallery", reason="the eye of 'Zebulon Quax' is damaged")
    (tmp_path / "opt").mkdir()
    (tmp_path / "opt/current").symlink_to("0123456789abcdef")
    (tmp_path / "opt/previous").symlink_to("/home/zebulon/build")
    monkeypatch.setattr(machine, "_RELEASES", tmp_path / "opt")
    with running() as door:
        assert visit(door, 100) == "ann"
        journal(-2, "camera: working again", None, list(b"\x1b[1mZebulon\nQuax"), ["mark", "mark"])
        forms = ("{}", "usb 1-1: Product: {}", "KeyError: {!r}", "/media/{}/x.png: skipped", "Started enroll {}.")
        decision = as_text(readable(door.decisions[-1].record))
        journal(0, decision, *(form.format(secret) for form in forms for secret in secrets))
        door.in_view, before = None, gallery.audit.last()
        assert cli("support", tmp_path / "out.zip", "--config", config)[0] == 0
        assert (door.faults(), gallery.audit.last()) == ({}, before)
        assert visit(door, 100) == "ann"
    files = unpacked(tmp_path / "out.zip")
    assert not leaks("\n".join(files.values()), secrets)
    assert json.loads(files["status.json"])["decisions"] == {"granted": 1}
    assert json.loads(files["versions.json"])["links"] == {"current": "0123456789abcdef", "previous": "/home/…"}
    assert re.search("(?s)boot -2.* edgeiris.service: camera: working again.*boot 0.* granted ", files["journal.txt"])
    assert "event=decision decision=granted score=" in files["events.txt"]
    assert re.search("ok +gallery +no damage was found", files["doctor.txt"])


@pytest.mark.slow
def test_with_no_daemon_a_ruined_gallery_and_no_journal_the_rest_is_saved(config, home, cli, tmp_path, monkeypatch):
    (ruined := tmp_path / "Quax").mkdir()
    (ruined / "gallery.db").write_bytes(b"Zebulon Quax" * 1000)
    config.write_text(LEAKY_CONFIG + "[")
    monkeypatch.setenv("PATH", "/nowhere")
    monkeypatch.chdir(tmp_path)
    code, out, _ = cli("--json", "--home", "Quax", "support", "--config", config)
    files = unpacked(json.loads(out)["file"])
    assert code == 0 and not re.search("(?i)zebulon|quax", "".join(files.values()))
    assert "no daemon is running" in files["status.json"] and "not gathered" in files["journal.txt"]
    assert re.search("(?s)ok +cpu.*fail gallery.*not a database", files["doctor.txt"])
    assert "numpy" in json.loads(files["versions.json"])["libraries"]


@pytest.mark.parametrize(("ending", "words"), [("kill -ABRT $$", "ended with code -6"), ("exec sleep 9", "stopped")])
def test_checks_that_crash_or_hang_keep_what_they_found(home, tmp_path, monkeypatch, ending, words):
    finding = json.dumps({"part": "cpu", "state": "ok", "detail": "Quax"})
    (tmp_path / "python").write_text(f"#!/bin/sh\nulimit -c 0\necho '{finding}'\necho Quax >&2\n{ending}")
    (tmp_path / "python").chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    monkeypatch.setattr(health, "_DOCTOR_SECONDS", 1)
    said = health.doctors_findings(health.Home(home), None)
    assert said.startswith("ok   cpu") and words in said and "Quax" not in said


def test_a_folder_that_cannot_be_written_and_a_file_that_exists_are_refused(cli, tmp_path, monkeypatch):
    (tmp_path / "ann.zip").write_bytes(b"PK")
    assert "name a new file" in cli("support", tmp_path / "ann.zip")[2]
    assert "no such folder" in cli("support", tmp_path / "none/x.zip")[2]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "access", lambda *_: False)  # root can write anywhere
    code, _, err = cli("support")
    assert code == 2 and f"{Path.cwd()}: this command cannot write there" in err and "edgeiris support /tmp" in err
