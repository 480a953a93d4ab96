"""Large galleries on the disk: from a frame to a decision, starting up, memory, and changes while the door runs."""

import subprocess
import threading
import time
from contextlib import suppress
from statistics import median

import cv2
import numpy as np

import edgeiris
from tests.peers import crowd, processes
from tests.peers.stages import beside_open_iris
from tests.peers.table import Row, times_faster

_CHANGES = 3
_LONGEST_PAUSE = 0.1  # seconds: three frames


def thousand_people(recognizer, cast, home):
    with edgeiris.Gallery(home, recognizer) as gallery:
        frame = _enrol_members(gallery, cast)[0]
        crowd.populate(gallery, cast.donors, 1000, 3)
    (path,) = _saved(home, "member", [frame])
    once = median(processes.seconds(home, "identify", path) for _ in range(7))
    yield Row("edgeiris identify, 1,000 people", f"{once:.2f} s", "under 0.7 s", once < 0.7)
    for name, arguments in {
        "identify, 500 images": ["identify", *[path] * 500],
        "compare": ["compare", path, path],
    }.items():
        yield Row(f"edgeiris {name}", f"{processes.seconds(home, *arguments):.2f} s")


def ten_thousand_people(recognizer, peer, cast, home):
    with edgeiris.Gallery(home, recognizer) as gallery:
        members = _enrol_members(gallery, cast)

        def decide(frame):
            with suppress(edgeiris.UnusableImage):
                gallery.identify(frame)

        for images, least in ((1, 25), (3, None)):
            crowd.populate(gallery, cast.donors, 10_000, images)
            gallery.threshold()
            for who, frames in (("members", members), ("strangers", cast.stranger_frames)):
                name = f"frame to decision, 10,000 people, {len(gallery.templates.index):,} templates, {who}"
                yield times_faster(name, *beside_open_iris(peer, recognizer, decide, frames), least)
        crowd.populate(gallery, cast.donors, 10_000, 5)
    yield from _running(home, _saved(home, "newcomer", cast.strangers[0][:3]))


def _running(home, newcomer):
    """One process decides on the newcomer's frame without a break, while others enrol and remove the newcomer."""
    start, decisions, started = time.perf_counter(), [], threading.Event()
    command = processes.command(home, "identify", "--threads", 1, *[newcomer[0].name] * 20_000)
    with subprocess.Popen(command, cwd=home, stdout=subprocess.PIPE, text=True) as door:

        def listen():
            for line in door.stdout:
                decisions.append((time.perf_counter(), "no match" not in line))
                started.set()

        (listener := threading.Thread(target=listen)).start()
        try:
            assert started.wait(60), "edgeiris identify gave no decision"
            for _ in range(_CHANGES):
                processes.seconds(home, "enroll", "newcomer", *newcomer, "--eye", "left")
                processes.seconds(home, "remove", "newcomer")
            time.sleep(0.5)
            peak = processes.megabytes(door.pid, "VmHWM")
        finally:
            door.kill()
            listener.join()
    times, matched = np.array(decisions).T
    assert np.count_nonzero(np.diff(matched)) == 2 * _CHANGES, "the running process did not see every change"
    ready, gaps = times[0] - start, np.diff(times)
    yield Row("100,000 templates, peak resident memory", f"{peak:.0f} MB", "under 600 MB", peak < 600)
    yield Row("100,000 templates, start to first decision", f"{ready:.2f} s", "3 s", ready <= 3)
    figure = f"{1000 * gaps.max():.0f} ms at most, {1000 * np.median(gaps):.0f} ms usually"
    name = "100,000 templates, between decisions while people are added and removed"
    yield Row(name, figure, f"no pause: under {1000 * _LONGEST_PAUSE:.0f} ms", gaps.max() < _LONGEST_PAUSE)


def _enrol_members(gallery, cast):
    """Their other frames, where those are recognised."""
    frames = []
    for number, images in enumerate(cast.members):
        with suppress(edgeiris.EnrolmentRefused, edgeiris.UnusableImage):
            gallery.enroll(f"member-{number}", images[:3], "left")
            frames += [image for image in images[3:] if gallery.identify(image)]
    return frames


def _saved(folder, name, images):
    paths = [folder / f"{name}-{number}.png" for number in range(len(images))]
    for path, image in zip(paths, images, strict=True):
        cv2.imwrite(str(path), image)
    return paths
