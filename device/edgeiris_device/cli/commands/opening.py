"""Open what the shared options name, and print in the form that they ask for."""

import json
import logging
from argparse import Namespace
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from edgeiris.bundle.home import Home
from edgeiris.system.console import printable, progress_bar

if TYPE_CHECKING:
    from edgeiris.gallery.gallery import Gallery
    from edgeiris.recognizer import Recognizer
    from edgeiris.storage.database import Database

_log = logging.getLogger(__name__)


def say(options: Namespace, fields: Mapping[str, object], text: str) -> None:
    print(json.dumps(fields) if options.json else printable(text), flush=True)


def open_recognizer(options: Namespace) -> "Recognizer":
    from edgeiris.recognizer import Recognizer

    trial = {key: getattr(options, key) for key in ("bundle", "screener") if key in options}
    return Recognizer(options.backend, options.threads, home=Home.find(options.home).folder, **trial)


@contextmanager
def open_gallery(options: Namespace) -> Iterator["Gallery"]:
    from edgeiris.gallery.gallery import Gallery
    from edgeiris.matching.calibration import DEFAULT_BUDGET

    folder, budget = Home.find(options.home).folder, getattr(options, "budget", None)
    _database(options).close()  # a missing one is refused or announced before the model is loaded
    with open_recognizer(options) as recognizer:
        with progress_bar("deriving templates") as progress:
            budget = DEFAULT_BUDGET if budget is None else budget
            gallery = Gallery(folder, recognizer, key_file=options.key_file, budget=budget, progress=progress)
        with gallery:
            yield gallery


def open_database(options: Namespace) -> "closing[Database]":
    return closing(_database(options))


def _database(options: Namespace) -> "Database":
    from edgeiris.storage.database import Database

    only_shows = getattr(options, "file", True) is None  # as `rules` does when it is given none
    database = Database(Home.find(options.home).folder, options.key_file, create=options.founds and not only_shows)
    if database.is_new:
        _log.warning("made a new, empty gallery in %s", database.path.parent)
    return database
