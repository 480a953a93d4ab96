"""Measure edgeiris beside its peers, and print each figure against its target. `make bench` runs this."""

import os

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")

import argparse
import sys
import tempfile
import time
from contextlib import closing
from functools import cached_property
from pathlib import Path

import edgeiris
from edgeiris.evaluation.dataset import read_dataset
from tests.peers import (
    accuracy,
    door_video,
    fleet,
    frame_sizes,
    galleries,
    locking,
    people,
    quality,
    rooms,
    search,
    site_logs,
    stages,
    two_eyes,
    waits,
    web,
)
from tests.peers.crowd import Cast
from tests.peers.open_iris import OpenIris
from tests.peers.peer import Peer

PARTS = (
    "stages",
    "search",
    "galleries",
    "accuracy",
    "quality",
    "two_eyes",
    "rooms",
    "waits",
    "web",
    "fleet",
    "desk",
    "lock",
)


class Bench:
    """A method for each of `PARTS`, which is given an empty folder."""

    def __init__(self, data, open_iris, faiss):
        self.data, self.open_iris, self.faiss = data, open_iris, faiss
        self.single, self.parallel = edgeiris.Recognizer("cpu", 1), edgeiris.Recognizer("cpu")
        manifests = {name: data / f"{name}-test.csv" for name in accuracy.MOST_FNMR} if data else {}
        self.sets = {name: read_dataset(path) for name, path in manifests.items() if path.exists()}

    @cached_property
    def cast(self):
        if "thousand" not in self.sets:
            print("The speed rows are on drawn eyes, as thousand-test.csv is not in $EDGEIRIS_DATA.")
        return Cast.of(self.single, self.sets.get("thousand"))

    def stages(self, folder):
        yield from stages.template(self.single, self.open_iris, self.cast)
        yield from stages.pair_network(self.single, self.cast)

    def search(self, folder):
        yield from search.against_faiss(self.single, self.faiss, self.cast)
        yield from search.million(self.single, self.cast)

    def galleries(self, folder):
        yield from galleries.thousand_people(self.single, self.cast, folder / "small")
        yield from galleries.ten_thousand_people(self.single, self.open_iris, self.cast, folder / "large")

    def accuracy(self, folder):
        recognizer, peer, scored = self.parallel, self.open_iris, []
        for name in accuracy.MOST_FNMR:
            if self._has(name, "its error rates, promise and mates lost in screening"):
                readings = accuracy.read(recognizer, peer, self.sets[name])
                trial = accuracy.Trial(readings, readings)
                scored.append((trial.probes, recognizer.compare_all([reading.ours for reading in trial.probes])))
                yield from accuracy.of_set(name, recognizer, peer, readings, trial, scored[-1][1])
                if name == "thousand":
                    yield from accuracy.degraded(recognizer, peer, readings)
        self._has("thousand", "the open-set target and the degradations")
        if scored:
            yield from search.mates_lost(recognizer, scored)
            print("Equal to open-iris's own: {templates} templates and {distances} distances.".format(**peer.checked))

    def quality(self, folder):
        if self._has("thousand", "the quality limits"):
            yield from quality.rows(self.single, self.data)

    def two_eyes(self, folder):
        if self._has("thousand", "frames and video with two eyes"):
            yield from two_eyes.at_the_door(self.parallel, self.sets["thousand"])
            yield from frame_sizes.rows(self.single, self.sets["thousand"], folder / "sizes")
            yield from door_video.queue(self.parallel, self.sets["thousand"], folder)
        if self.data and (video := self.data / "deepvog.mp4").exists():
            yield from door_video.wandering_gaze(self.parallel, video, folder)

    def rooms(self, folder):
        if self._has("thousand", "the rooms"):
            yield from rooms.rows(self.parallel, self.sets["thousand"], folder)

    def waits(self, folder):
        yield from waits.of_site(self.parallel, folder)
        if self._has("thousand", "the time of evaluate"):
            yield from waits.evaluate(self.sets["thousand"], folder)

    def web(self, folder):
        yield from web.door_under_load(self.single, folder)

    def fleet(self, folder):
        yield from fleet.revocations(folder)

    def desk(self, folder):
        yield from site_logs.site_logs(folder / "logs")
        yield from people.everyday_work(folder / "people")

    def lock(self, folder):
        yield from locking.rows(folder)

    def _has(self, name, needing):
        if name not in self.sets:
            print(f"{name}-test.csv is not in $EDGEIRIS_DATA, so this skips {needing}.")
        return name in self.sets


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.peers", description=__doc__)
    parser.add_argument("--open-iris", required=True, metavar="PYTHON", help="of an environment that has open-iris")
    parser.add_argument("--faiss", required=True, metavar="PYTHON", help="of an environment that has faiss-cpu")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    options, data, rows = parser.parse_args(), os.environ.get("EDGEIRIS_DATA"), []
    sys.stdout.reconfigure(line_buffering=True)
    open_iris = OpenIris(options.open_iris)
    with closing(open_iris.peer), closing(Peer(options.faiss, "faiss_peer")) as faiss:
        bench = Bench(data and Path(data), open_iris, faiss)
        print(f"bundle {bench.single.bundle.id}, open-iris {open_iris.settings['version']}, FAISS {faiss('version')}")
        print("open-iris is given our segmentation. FNMR is at FMR 1e-5, with its 95% interval.")
        for part in options.parts:
            start = time.perf_counter()
            print(f"\n{part}")
            with tempfile.TemporaryDirectory() as folder:
                for row in getattr(bench, part)(Path(folder)):
                    print(row)
                    rows.append(row)
            print(f"({time.perf_counter() - start:.0f} s; the load average was {os.getloadavg()[0]:.1f})")
    judged = [row for row in rows if row.target]
    missed = [row for row in judged if not row.met]
    print(f"\n{len(judged) - len(missed)} of {len(judged)} targets met", *missed, sep="\n")


if __name__ == "__main__":
    main()
