import os
import random
import subprocess
import sys
import threading
import time
from binascii import crc_hqx
from collections import Counter
from contextlib import closing, contextmanager
from pathlib import Path
from subprocess import PIPE

import pytest

from edgeiris.bundle.home import Home
from edgeiris.storage.keys import is_sealed
from edgeiris_device.config.terminal import Config
from edgeiris_device.daemon.control import read_status
from edgeiris_device.daemon.loop import Daemon
from edgeiris_device.door.outputs import DoorOutputs
from edgeiris_device.hardware.cameras.frames import Mounting
from edgeiris_device.hardware.cameras.replay import Replay
from edgeiris_device.hardware.osdp import OsdpConfig, OsdpReader, serial_number
from edgeiris_device.hardware.panel.frames import split
from edgeiris_device.hardware.wiegand import Card
from edgeiris_device.simulation.soak.rig import wait_until
from tests.systemd.test_sealing import needs_swtpm, software_tpm

PANEL = Path(sys.prefix, "osdp-panel")
pytestmark = pytest.mark.skipif(
    not PANEL.is_dir(), reason="the independent osdp panel is not installed; make test does"
)


class Panel:
    """The independent panel, at the cable's second end."""

    def __init__(self, cable, key, addresses=(0,)):
        script = Path(__file__).with_name("osdp_panel.py")
        command = [sys.executable, script, cable.ends[1], str(cable.baud), key, *map(str, addresses)]
        environment = os.environ | {"PYTHONPATH": str(PANEL)}
        self._process = subprocess.Popen(command, stdin=PIPE, stdout=PIPE, text=True, bufsize=1, env=environment)
        self._lines = []
        threading.Thread(
            target=lambda: [self._lines.append(line) for line in self._process.stdout], daemon=True
        ).start()

    def heard(self, kind, address=0):
        start = f"{address} {kind}"
        return [line.removeprefix(start).strip() for line in list(self._lines) if line.startswith(start)]

    def order(self, kind, address=0):
        print(kind, address, file=self._process.stdin)

    def ask(self, kind):
        """It forgets a command whose reply is late, so that is asked again."""
        for _ in range(4):
            before = len(self.heard(kind))
            self.order(kind)
            assert wait_until(lambda before=before: len(self.heard(kind)) > before, 10)
            if (answer := self.heard(kind)[-1]) != "unanswered":
                break
        return answer

    def close(self):
        self._process.kill()
        self._process.wait()


@contextmanager
def linked(cable, home, panel_key=None, **more):
    config = OsdpConfig(port=cable.ends[0], baud=cable.baud)
    with (
        closing(Panel(cable, panel_key or config.key(home).hex())) as panel,
        closing(OsdpReader(config, home, **more)) as reader,
    ):
        yield reader, panel


def undelivered(reader):
    return [event.fields["record"] for event in reader.take_events() if event.name == "undelivered"]


def present(reader, text, record):
    reader.present(Card.parse(text), record, time.monotonic())
    assert wait_until(lambda: not reader.busy(), 10)


def test_each_format_reaches_the_panel_encrypted(cable, home):
    with linked(cable, home) as (reader, panel):
        assert wait_until(lambda: reader.online, 20)
        for bits in (26, 34, 37):
            present(reader, f"{bits}:123:45678", bits)
        assert (panel.heard("card"), undelivered(reader)) == (["26 bdd93740", "34 003dd93700", "37 003d8b26e0"], [])
    assert bytes.fromhex("bdd937") not in cable.heard[0]
    assert (home / "osdp.key").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("lost_from", [{0, 1}, {0}], ids=["whole line", "replies only"])
def test_a_read_made_on_a_cut_line_is_never_delivered(cable, home, lost_from):
    with linked(cable, home) as (reader, panel):
        assert wait_until(lambda: reader.online, 20)
        cable.lost_from = lost_from
        present(reader, "26:1:1", 1)
        cable.lost_from = set()
        assert wait_until(lambda: reader.online, 30)
        present(reader, "26:123:45678", 2)
        assert (panel.heard("card"), undelivered(reader)) == (["26 bdd93740"], [1])


@pytest.mark.parametrize("key", ["none", "11" * 16])
def test_a_panel_without_the_key_gets_nothing(cable, home, key):
    with linked(cable, home, key) as (reader, panel):
        assert wait_until(lambda: "osdp" in reader.health().faults, 20)
        present(reader, "26:1:1", 1)
        assert (panel.heard("card"), undelivered(reader)) == ([], [1])


def test_a_door_with_no_relay_sends_the_card_of_whoever_has_one(cable, home, gallery, picture, cli, tmp_path):
    for name, eye in (("ann", 1), ("bob", 2)):
        gallery.enroll(name, [picture(eye, 0)], "left")
    cli("access", "ann", "--card", "26:123:45678")
    config = f'[camera]\ntype="replay"\npath="."\n[model]\nbackend="cpu"\n[osdp]\nport="{cable.ends[0]}"'
    (tmp_path / "door.toml").write_text(config)

    def film():
        for _ in range(200):
            if daemon.status().door == "panel online":
                break
            yield picture(1, 0) * 0
        yield from (picture(eye, 1) for eye in (2, 3, 1))

    decisions = []
    daemon = Daemon(tmp_path / "door.toml", Home(home), decisions.append, camera=Replay(film(), 10, Mounting()))
    with closing(Panel(cable, OsdpConfig(port=cable.ends[0]).key(home).hex())) as panel:
        daemon.run()
        assert wait_until(lambda: panel.heard("card"), 5)
    assert ([decision.record["reason"] for decision in decisions], panel.heard("card")) == (
        ["no_card", "no_match", None],
        ["26 bdd93740"],
    )


def test_a_handshake_and_a_card_outlast_the_loss_of_their_replies(cable, home):
    cable.loses = lambda side, data: side == 0 and cable.heard[0].count(data) == 1
    with linked(cable, home) as (reader, panel):
        assert wait_until(lambda: reader.online, 20)
        lost = []
        cable.loses = lambda side, data: side == 0 and b"\x02\x18\x50" in data and not lost and not lost.append(data)
        present(reader, "26:123:45678", 1)
        assert (panel.heard("card"), undelivered(reader), cable.heard[0].count(lost[0])) == (["26 bdd93740"], [], 2)


def test_frames_are_found_among_fragments_and_noise_however_the_bytes_arrive():
    other = bytes.fromhex("53010700006045")  # another reader's, with a checksum
    poll = (start := bytes.fromhex("530008000460")) + crc_hqx(start, 0x1D0F).to_bytes(2, "little")
    line = b"\x53\x00\xf0\x00\x04" + other + poll[:5] + b"\x00\xff" + poll + poll[:-1] + b"\x00S" + poll
    for size in range(1, len(line) + 1):
        found, rest = [], b""
        for at in range(0, len(line), size):
            frames, rest = split(rest + line[at : at + size])
            found += [frame.as_sent() for frame in frames]
        assert (found, rest) == ([other, b"\xff" + poll, poll], b"")


def test_the_panel_learns_the_serial_and_every_tamper(cable, home, chip):
    switch = {"type": "gpio", "chip": chip.path, "line": 4}
    config = Config(camera={"type": "v4l2"}, osdp={"port": cable.ends[0]}, inputs={"tamper": switch})
    with closing(Panel(cable, config.osdp.key(home).hex())) as panel, closing(DoorOutputs(config, home)) as outputs:
        for tampered in (False, True, False):
            chip.levels[4] = tampered
            assert wait_until(lambda tampered=tampered: panel.heard("tamper")[-1:] == [str(tampered)], 20)
            assert (panel.ask("lstat"), panel.ask("rstat")) == (str(tampered), "Normal")
        assert int(panel.ask("serial")) == serial_number(home) != serial_number(home.parent)
        cable.lost_from = {0, 1}
        before = len(panel.heard("tamper"))
        chip.levels[4] = True
        assert wait_until(lambda: outputs.health().alarms, 5)
        time.sleep(0.5)
        chip.levels[4] = False
        assert wait_until(lambda: not outputs.health().alarms, 5)
        cable.lost_from = set()
        assert wait_until(lambda: panel.heard("tamper")[before:][-2:] == ["True", "False"], 20)


def test_a_panel_sets_its_key_only_while_an_administrator_lets_it(cable, home, gallery, picture, cli, tmp_path):
    config = f'[camera]\ntype="replay"\npath="."\n[model]\nbackend="cpu"\n[osdp]\nport="{cable.ends[0]}"'
    (tmp_path / "door.toml").write_text(config)
    dark = Replay((time.sleep(0.1) or picture(1, 0) * 0 for _ in range(3000)), 10, Mounting())
    daemon = Daemon(tmp_path / "door.toml", Home(home), print, camera=dark)
    (thread := threading.Thread(target=daemon.run)).start()
    try:
        assert wait_until(lambda: (status := read_status(home)) and status.backend, 30)
        code, _, err = cli("pair-panel", "--seconds", 1)
        assert (code, "set no key in time" in err) == (2, True)
        assert "600 seconds at most" in cli("pair-panel", "--seconds", 601)[2]
        own = cli("key", "osdp")[1]
        with closing(Panel(cable, "5a" * 16)) as panel:
            assert wait_until(lambda: "no secure channel" in daemon.status().faults.get("osdp", ""), 20)
            assert (panel.heard("secure"), cli("key", "osdp")[1]) == ([], own)
            assert cli("pair-panel")[0] == 0
            assert wait_until(lambda: daemon.status().door == "panel online", 20)
            assert panel.ask("keyset") == "Nak"
    finally:
        daemon.stop()
        thread.join()
    records = [record for record in gallery.audit.records() if record["event"].startswith("panel_pairing")]
    assert [record.get("outcome", record.get("seconds")) for record in records] == [1, "timed_out", 120, "key_set"]
    with linked(cable, home, "5a" * 16) as (reader, _):
        assert wait_until(lambda: reader.online, 20)


@needs_swtpm
def test_the_panels_key_is_sealed_like_any_other(cable, home, tmp_path, monkeypatch):
    with software_tpm(tmp_path / "tpm") as device:
        monkeypatch.setenv("EDGEIRIS_TPM", device)
        with linked(cable, home, "5a" * 16) as (reader, _):
            reader.install(60, lambda: None)
            assert wait_until(lambda: reader.online, 30)
        assert (is_sealed(home / "osdp.key"), OsdpConfig(port=".").key(home).hex()) == (True, "5a" * 16)


def test_no_card_goes_under_the_default_key_which_ends_with_install_mode(cable, home):
    with linked(cable, home, bytes(range(0x30, 0x40)).hex()) as (reader, panel):
        reader.install(600, lambda: None)
        assert wait_until(lambda: panel.heard("secure"), 20)
        present(reader, "26:1:1", 1)
        assert (panel.heard("card"), undelivered(reader), reader.installing) == ([], [1], True)
        reader._install_until = time.monotonic()
        assert wait_until(lambda: "no secure channel" in reader.health().faults.get("osdp", ""), 20)
        present(reader, "26:1:1", 2)
        assert (panel.heard("card"), undelivered(reader)) == ([], [2])


@pytest.mark.parametrize("baud", [9600, 115200])
def test_each_card_arrives_once_or_is_recorded_on_a_shared_line_that_loses_replies(bus, home, baud):
    cable, draw, lost = bus(baud, ends=3), random.Random(baud), []
    replies = iter(lambda: draw.sample([True] + [False] * 99, 100), None)  # one of every hundred, at random
    fates = (fate for hundred in replies for fate in hundred)
    cable.loses = lambda side, data: side != 1 and next(fates) and not lost.append(data)
    ours, second = (OsdpConfig(port=cable.ends[end], baud=baud, address=end) for end in (0, 2))
    cards = {record: Card(26, 1, record) for record in range(200)}
    with (
        closing(Panel(cable, ours.key(home).hex(), addresses=())) as panel,
        closing(OsdpReader(ours, home)) as reader,
        closing(OsdpReader(second, home)),
    ):
        for first in range(0, 200, 20):
            before = {address: len(panel.heard("secure", address)) for address in (2, 0)}
            for address in before:
                panel.order("connect", address)
            for address, count in before.items():
                assert wait_until(lambda at=address, n=count: len(panel.heard("secure", at)) > n, 20), "no handshake"
            assert wait_until(lambda: reader.online, 20)
            for record in range(first, first + 20):
                reader.present(cards[record], record, time.monotonic())
                assert wait_until(lambda: len(reader._delivery.reads) < 3, 10)
            assert wait_until(lambda: not reader.busy(), 10)
        given_up = undelivered(reader)
        time.sleep(0.3)  # for the panel's last lines
        arrived = Counter(panel.heard("card"))
    times = {record: arrived.pop(f"26 {card.encoded().hex()}", 0) for record, card in cards.items()}
    handshakes = len(panel.heard("secure") + panel.heard("secure", 2))
    print(f"{baud} baud: {handshakes} handshakes, {len(lost)} replies lost, {sum(times.values())} cards arrived,")
    print(f"{len(given_up)} recorded as undelivered, of which {sum(times[record] for record in given_up)} arrived")
    assert not arrived and not panel.heard("card", 2) and len(given_up) == len(set(given_up))
    assert all(count == 1 or (count == 0 and record in given_up) for record, count in times.items())
    assert len(lost) >= 4 and len(given_up) <= 20  # giving up on them all would be no delivery
