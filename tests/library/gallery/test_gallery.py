import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

from edgeiris import EnrolmentRefused, Gallery, GalleryError, UnusableImage
from edgeiris.gallery.enrolment import candidates_of
from edgeiris.gallery.shots import Picture, Shot
from edgeiris.synthetic import capture, printed
from tests.library.storage.raw import on_disk, raw


def test_enrol_add_an_eye_identify_and_reopen(gallery, home, recognizer, picture):
    assert gallery.identify(picture(1, 0)) is None
    assert gallery.enroll("p-001", [picture(1, n) for n in range(3)], eye="left").added == 3
    gallery.enroll("p-001", [picture(2, 0)], eye="right")
    with Gallery(home, recognizer) as reopened:
        match = reopened.identify(picture(2, 1))
        assert (match.person, match.eye, match.threshold) == ("p-001", "right", pytest.approx(np.log10(4e5)))
        assert match.score == pytest.approx(recognizer.compare(*(recognizer.template(picture(2, n)) for n in (0, 1))))
        assert reopened.identify(picture(3, 0)) is None
        assert [(person.name, person.eyes) for person in reopened.people()] == [("p-001", {"left": 3, "right": 1})]


def test_poor_odd_and_repeated_images_are_dropped_with_advice(gallery, picture):
    blank, tiny = np.zeros((480, 640), np.uint8), capture(1, 7, size=(320, 240), centre=(160, 120), radius=34)
    done = gallery.enroll("a", [picture(2, 0), picture(1, 0), blank, picture(1, 1), tiny, picture(1, 1)], "left")
    assert done.added == 2
    assert [(d.position, d.reason) for d in done.dropped] == [
        (0, "mismatch"),
        (2, "no_eye"),
        (4, "too_far"),
        (5, "repeat"),
    ]
    assert gallery.identify(picture(2, 1)) is None
    assert gallery.enroll("a", [picture(1, 0)], "left").added == 0


@pytest.mark.parametrize(
    ("person", "shots", "eye", "reason"),
    [
        ("b", [(1, 1)], "left", "duplicate"),
        ("a", [(1, 1)], "right", "duplicate"),
        ("a", [(2, 0), (2, 1)], "left", "mismatch"),
        ("b", [(2, 0), (3, 0)], "left", "mismatch"),
        ("b", [], "left", "image_count"),
        ("b", [(2, 0)] * 51, "left", "image_count"),
    ],
)
def test_a_refused_enrolment_stores_nothing(gallery, picture, person, shots, eye, reason):
    gallery.enroll("a", [picture(1, 0)], "left")
    before = gallery.people()
    with pytest.raises(EnrolmentRefused) as refusal:
        gallery.enroll(person, [picture(*shot) for shot in shots], eye)
    assert refusal.value.reason == reason
    assert gallery.people() == before


def test_prints_neither_enrol_nor_identify(gallery, picture):
    gallery.enroll("a", [picture(1, 0)], "left")
    with pytest.raises(UnusableImage, match="print"):
        gallery.identify(printed(picture(1, 1), "halftone"))
    with pytest.raises(EnrolmentRefused) as refusal:
        gallery.enroll("b", [printed(picture(2, 0), "halftone")], "left")
    assert refusal.value.reason == "spoof"


def test_names_are_text(gallery, picture):
    name = "Zoë'; DROP TABLE people; --"
    gallery.enroll(name.replace("ë", "e\u0308") + " ", [picture(1, 0)], "left")
    assert gallery.identify(picture(1, 1)).person == name
    for bad in ("", "a\nb", "\x1b[2J", "x" * 201):
        with pytest.raises(GalleryError, match="a name is"):
            gallery.enroll(bad, [picture(2, 0)], "left")


def test_nothing_is_readable_at_rest(gallery, home, picture, template):
    gallery.enroll("a-name-to-find", [picture(1, 0)], "left")
    stored = on_disk(home)
    for secret in (b"a-name-to-find", b"\x89PNG", template(1).code.tobytes()[:32], template(1).strip[8].tobytes()[:64]):
        assert secret not in stored
    assert {path.stat().st_mode & 0o777 for path in home.iterdir()} == {0o600}
    assert home.stat().st_mode & 0o777 == 0o700


def test_removal_wipes_the_bytes_even_while_another_process_has_it_open(gallery, home, recognizer, picture):
    gallery.enroll("a", [picture(1, 0), picture(1, 1)], "left")
    sealed = [
        row[0] for table in ("people", "crops", "codes", "strips") for row in raw(home, f"SELECT sealed FROM {table}")
    ]
    gallery.enroll("b", [picture(2, 0)], "left")
    assert all(blob[:24] in on_disk(home) for blob in sealed)
    with Gallery(home, recognizer) as other:
        other.remove("a")
    stored = on_disk(home)
    assert not any(blob[at : at + 24] in stored for blob in sealed for at in range(0, len(blob) - 24, 2000))
    assert gallery.identify(picture(1, 2)) is None
    assert gallery.identify(picture(2, 1)).person == "b"
    assert gallery.audit.verify() == 3


def test_one_eye_can_be_removed(gallery, picture):
    gallery.enroll("a", [picture(1, 0)], "left")
    gallery.enroll("a", [picture(2, 0)], "right")
    gallery.remove("a", "left")
    assert (gallery.identify(picture(1, 1)), gallery.identify(picture(2, 1)).eye) == (None, "right")
    gallery.remove("a", "right")
    assert [person.eyes for person in gallery.people()] == [{}]
    gallery.remove("a")
    with pytest.raises(GalleryError, match="nobody"):
        gallery.remove("a")


def test_an_eye_cannot_be_moved_to_another_name_without_the_key(gallery, home, recognizer, picture):
    gallery.enroll("a", [picture(1, 0)], "left")
    gallery.enroll("b", [picture(2, 0)], "left")
    raw(home, "UPDATE crops SET person = (SELECT person FROM crops WHERE id = 1)")
    with Gallery(home, recognizer) as altered:
        assert (altered.identify(picture(2, 1)), altered.identify(picture(1, 1)).person) == (None, "a")


def test_racing_writers_make_one_gallery_and_enrol_an_eye_once(home, recognizer, picture):
    def enrol(number):
        with Gallery(home, recognizer) as own:
            try:
                return own.enroll(f"p{number}", [picture(1, number)], "left").added
            except EnrolmentRefused:
                return 0

    with ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(enrol, range(6))) == 1


_WRITER = """if True:
    import resource, sys, edgeiris
    from edgeiris.synthetic import capture
    with edgeiris.Gallery(sys.argv[1], edgeiris.Recognizer("cpu")) as gallery:
        resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[3]), resource.RLIM_INFINITY))
        for eye in range(int(sys.argv[2]), 10**6):
            gallery.enroll(str(eye), [capture(eye, n, size=(320, 280), centre=(160, 140)) for n in range(2)], "left")
            print(eye, flush=True)"""


@pytest.mark.parametrize("fault", ["kill", "full disk"])
def test_nothing_acknowledged_is_lost(home, recognizer, fault):
    acknowledged, rng = [], random.Random(0)
    for turn in range(4):
        limit = 700_000 + 230_000 * turn if fault == "full disk" else 2**40
        command = [sys.executable, "-c", _WRITER, home, str(100 * turn), str(limit)]
        writer = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        acknowledged += writer.stdout.readline().split()
        if fault == "kill":
            time.sleep(rng.uniform(0, 0.15))
            writer.kill()
        acknowledged += writer.stdout.read().split()
        assert fault == "kill" or "free space" in writer.stderr.read()
        writer.communicate()
    with Gallery(home, recognizer) as gallery:
        gallery.database.check()
        assert acknowledged
        assert {person.name for person in gallery.people()} >= set(acknowledged)
        assert all(person.eyes == {"left": 2} for person in gallery.people())
        assert all(gallery.identify(capture(int(name), 3)).person == name for name in acknowledged)


def test_sparse_images_are_kept_only_where_they_match_and_nothing_much_better_does(recognizer, template):
    def sparse(eye, number, visible=0.3):
        return replace(template(eye, number), assess=lambda: replace(template(eye, number).quality, visible=visible))

    def kept(*templates):
        shots = [Shot("left", {"left": template}, {"left": None}) for template in templates]
        with suppress(EnrolmentRefused):
            return list(candidates_of([Picture("")] * len(shots), shots, recognizer.compare_all)[0].templates)
        return []

    assert kept(sparse(1, 0), sparse(1, 1), sparse(2, 0)) == [0, 1]
    assert kept(sparse(1, 0), template(1, 1)) == [1]
    assert kept(sparse(1, 0), sparse(1, 1, visible=0.38)) == [0, 1]
    assert kept(sparse(2, 0), sparse(1, 1, visible=0.38)) == [1]
    assert kept(sparse(1, 0), sparse(1, 0)) == []
