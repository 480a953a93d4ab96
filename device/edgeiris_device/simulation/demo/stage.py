"""A home folder, key and relay that belong to the demo alone. Nothing that the user names or sets reaches them."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from edgeiris.gallery.gallery import Gallery
from edgeiris.recognizer import Recognizer
from edgeiris.storage.audit import acting_as
from edgeiris.storage.keys import write_new_key
from edgeiris_device.simulation.demo.people import ENROLLED, portrait
from edgeiris_device.simulation.virtual_relay import VirtualRelay

CONFIG, KEY, FRAMES = "door.toml", "key", "frames"
_SETTINGS = f"""
[camera]
type = "replay"
path = "{FRAMES}"

[model]
backend = "cpu"

[relay]
type = "lcus"
port = "relay"
"""


@contextmanager
def stage(more_settings: str, relay_moved: Callable[[bool], None]) -> Iterator[Path]:
    """`more_settings` go on from within the relay's section."""
    with tempfile.TemporaryDirectory(prefix="edgeiris-demo-") as scratch:
        folder = Path(scratch)
        write_new_key(folder / KEY)
        with Recognizer("cpu") as recognizer, Gallery(folder, recognizer, key_file=folder / KEY) as gallery:
            for name, person in ENROLLED.items():
                with acting_as("demo"):
                    gallery.enroll(name, [portrait(person, number) for number in range(3)])
        with terminal(folder, more_settings, relay_moved):
            yield folder


def terminal(home: Path, more_settings: str, relay_moved: Callable[[bool], None]) -> closing[VirtualRelay]:
    """Give a home its config and its relay."""
    (home / CONFIG).write_text(_SETTINGS + more_settings)
    return closing(VirtualRelay(home / "relay", relay_moved))
