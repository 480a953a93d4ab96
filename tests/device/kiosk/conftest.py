import itertools

import pytest

from edgeiris_device.config.terminal import Config
from edgeiris_device.decision.loaded import Loaded
from edgeiris_device.decision.view import Watcher
from edgeiris_device.hardware.cameras.frames import Mounting
from edgeiris_device.hardware.cameras.replay import Replay


@pytest.fixture
def view_of(gallery):
    """view_of(image): what the daemon makes of it, as the next of four frames a second."""
    config = Config.model_validate({"camera": {"type": "replay", "path": "."}, "web": {}})
    loaded, watcher, waiting = Loaded(config, gallery.recognizer, gallery), Watcher(), []
    camera = Replay((waiting.pop() for _ in itertools.count()), 4, Mounting(), paced=False)
    serial = itertools.count()

    def view(image):
        waiting.append(image.copy())
        waiting[0][0, 0] = next(serial) % 256
        return watcher.watch(loaded, camera, camera.take(0))

    return view
