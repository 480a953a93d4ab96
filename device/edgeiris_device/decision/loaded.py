"""A config with the model and the gallery that it names. They are loaded together, and swapped together."""

import logging
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from edgeiris.bundle.home import Home
from edgeiris.gallery.gallery import Gallery
from edgeiris.recognizer import Recognizer
from edgeiris_device.config.terminal import Config

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Model:
    """Enough to find and follow eyes, and to recognise nobody."""

    config: Config
    recognizer: Recognizer


@dataclass(frozen=True, eq=False)
class Loaded(Model):
    gallery: Gallery

    @property
    def fallen_back(self) -> bool:
        """The classic path is serving because the networks would not load."""
        return self.recognizer.backend == "classic" != self.config.model.backend

    def catch_up(self) -> bool:
        """Read what other processes have enrolled or removed. False while templates are yet to be derived."""
        with self.gallery.database.reading():
            return self.gallery.templates.catch_up()

    def close(self) -> None:
        self.gallery.close()
        self.recognizer.close()


def load(config: Config, home: Home, key_file: Path | None = None) -> Loaded:
    """This takes minutes where engines must be built. The gallery derives no templates by itself."""
    model = config.model
    with ExitStack() as undo:
        recognizer = Recognizer(model.backend, 1, home=home.folder, precision=model.precision, screener=model.screener)
        undo.callback(recognizer.close)
        gallery = Gallery(home.folder, recognizer, key_file=key_file, budget=config.decision.budget, derive=False)
        undo.pop_all()
    if gallery.database.is_new:
        _log.warning("made a new, empty gallery in %s", home.folder)
    return Loaded(config, recognizer, gallery)
