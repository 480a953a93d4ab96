import os
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from edgeiris_device.door.osdp import OsdpConfig, OsdpReader
from edgeiris_device.door.wiegand import Card
from edgeiris_device.faults import Faults
from edgeiris_device.soak.rig import wait_until

PANEL = Path(sys.prefix, "osdp-panel")
pytestmark = pytest.mark.skipif(
    not PANEL.is_dir(), reason="the independent osdp panel is not installed; make test does"
)


@contextmanager
def linked(cable, home, panel_key=None):
    config, faults, cards = OsdpConfig(port=cable.ends[0], baud=115200), Faults(), []
    command = [
        sys.executable,
        Path(__file__).with_name("osdp_panel.py"),
        cable.ends[1],
        panel_key or config.key(home).hex(),
    ]
    panel = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | {"PYTHONPATH": str(PANEL)})
    threading.Thread(target=lambda: [cards.append(line.strip()) for line in panel.stdout], daemon=True).start()
    try:
        with closing(OsdpReader(config, home, faults)) as reader:
            yield reader, faults, cards
    finally:
        panel.kill()
        panel.wait()


def undelivered(faults):
    return [event.fields["record"] for event in list(faults.waiting) if event.name == "undelivered"]


def present(reader, text, record):
    reader.present(Card.parse(text), record, time.monotonic())
    assert wait_until(lambda: not reader.busy(), 10)


def test_each_format_reaches_the_panel_encrypted(cable, home):
    with linked(cable, home) as (reader, faults, cards):
        assert wait_until(lambda: reader.online, 20)
        for bits in (26, 34, 37):
            present(reader, f"{bits}:123:45678", bits)
        assert (cards, undelivered(faults)) == (["26 bdd93740", "34 003dd93700", "37 003d8b26e0"], [])
    assert bytes.fromhex("bdd937") not in cable.heard[0]
    assert (home / "osdp.key").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("lost_from", [{0, 1}, {0}], ids=["whole line", "replies only"])
def test_a_read_made_on_a_cut_line_is_never_delivered(cable, home, lost_from):
    with linked(cable, home) as (reader, faults, cards):
        assert wait_until(lambda: reader.online, 20)
        cable.lost_from = lost_from
        present(reader, "26:1:1", 1)
        cable.lost_from = set()
        assert wait_until(lambda: reader.online, 30)
        present(reader, "26:123:45678", 2)
        assert (cards, undelivered(faults)) == (["26 bdd93740"], [1])


@pytest.mark.parametrize("key", ["none", "11" * 16])
def test_a_panel_without_the_key_gets_nothing(cable, home, key):
    with linked(cable, home, key) as (reader, faults, cards):
        assert wait_until(lambda: "osdp" in faults.current(), 20)
        present(reader, "26:1:1", 1)
        assert (cards, undelivered(faults)) == ([], [1])
