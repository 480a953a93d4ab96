"""demo: the real daemon, models and relay driver, on drawn eyes, in a folder that is then deleted."""

import tempfile
import threading
from argparse import Namespace
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from edgeiris.gallery.gallery import Gallery
from edgeiris.gallery.keys import write_new_key
from edgeiris.home import Home
from edgeiris.recognizer import Recognizer
from edgeiris.synthetic import capture, printed
from edgeiris_device.commands.opening import say
from edgeiris_device.daemon import Daemon
from edgeiris_device.gatekeeper import Decision
from edgeiris_device.virtual_relay import VirtualRelay

_ENROLLED = {"p-001": 1, "p-002": 2, "p-003": 3}  # names, and the numbers of their drawn eyes
_VISITORS = ((1, False), (11, False), (2, False), (12, False), (1, True), (3, False))  # eye, and whether on paper
_CONFIG = """
[camera]
type = "replay"
path = "frames"

[relay]
type = "lcus"
port = "relay"
open_seconds = 0.3

[decision]
frames = 3

[model]
backend = "cpu"
"""


def demo(options: Namespace) -> None:
    printing = threading.Lock()

    def tell(fields: dict[str, object], text: str) -> None:
        with printing:
            say(options, fields, text)

    def announce(decision: Decision) -> None:
        record = decision.record
        scores = (
            f" (score {record['score']:.1f}, threshold {record['threshold']:.1f})"
            if record["score"] is not None
            else ""
        )
        text = f"GRANTED  {decision.name}" if decision.granted else f"DENIED   {record['reason'].replace('_', ' ')}"
        tell(record | {"name": decision.name}, text + scores)

    def relay_moved(on: bool) -> None:
        tell({"event": "relay", "on": on}, f"         relay {'on: unlocked' if on else 'off: locked'}")

    with tempfile.TemporaryDirectory(prefix="edgeiris-demo-") as scratch:
        folder = Path(scratch)
        write_new_key(key := folder / "key")
        with Recognizer("cpu") as recognizer, Gallery(folder, recognizer, key_file=key) as gallery:
            for name, eye in _ENROLLED.items():
                added = gallery.enroll(name, [capture(eye, number) for number in range(3)], "left").added
                tell({"event": "enrolled", "name": name}, f"enrolled {name} from {added} drawn images")
        _film(folder / "frames")
        (folder / "door.toml").write_text(_CONFIG)
        tell({"event": "replay"}, "at the door: three enrolled people, two strangers and a paper print")
        with closing(VirtualRelay(folder / "relay", relay_moved)):
            Daemon(folder / "door.toml", Home(folder), announce, key).run()


def _film(folder: Path) -> None:
    folder.mkdir()
    corridor = np.random.default_rng(0)
    for visit, (eye, on_paper) in enumerate(_VISITORS):
        frames = [capture(eye, 10 * visit + number) for number in range(3, 4 if on_paper else 6)]
        frames = [printed(frame, "halftone") if on_paper else frame for frame in frames]
        frames += [corridor.integers(38, 44, frames[0].shape, np.uint8) for _ in range(2)]
        for number, frame in enumerate(frames):
            (folder / f"{visit}-{number}.pgm").write_bytes(cv2.imencode(".pgm", frame)[1].tobytes())
