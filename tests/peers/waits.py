"""The two longest waits, at the usual size and at ten times it: `evaluate`, and re-deriving for a new model."""

import csv
import time
from itertools import cycle, islice

import edgeiris
from edgeiris.gallery.crops import Crops
from edgeiris.gallery.people import People
from tests.peers import processes
from tests.peers.table import Row

_CROPS = 6000  # of 1,000 people


def evaluate(samples, folder):
    for count in (len(samples) // 10, len(samples)):
        with (manifest := folder / "manifest.csv").open("w", newline="") as file:
            rows = [(sample.path.resolve(), sample.identity) for sample in samples[:count]]
            csv.writer(file).writerows([("path", "identity"), *rows])
        took = processes.seconds(folder, "evaluate", manifest, "--backend", "cpu", "--out", folder)
        yield Row(f"edgeiris evaluate, {count:,} images", f"{took:.0f} s")


def upgrade(recognizer, cast, home):
    """A gallery whose crops have no templates is what a new model finds."""
    with edgeiris.Gallery(home, recognizer) as gallery:
        for number, images in enumerate(cast.members[:10]):
            gallery.enroll(f"member-{number}", images, "left")
        crops, people = Crops(gallery.database), People(gallery.database)
        pictures = cycle([crops.picture(entry) for person in gallery.people() for entry in crops.of(person.id)])
        with gallery.database.writing():
            for number in range(_CROPS // 6):
                person = people.add(f"copy-{number}")
                for side, picture in zip(("left", "right") * 3, islice(pictures, 6), strict=True):
                    crops.add(person.id, side, picture)
    start = time.perf_counter()
    edgeiris.Gallery(home, recognizer).close()
    took = time.perf_counter() - start
    yield Row(
        f"re-deriving {_CROPS:,} templates", f"{took:.0f} s; ten times as many would take about {10 * took:.0f} s"
    )
