"""A room that every cornea mirrors is nobody's identity."""

from dataclasses import replace
from functools import cache
from itertools import combinations

import cv2
import numpy as np
import pytest

from edgeiris import EnrolmentRefused, Recognizer, UnusableImage
from edgeiris.matching.room import between, mirrored_by_all
from edgeiris.pipeline.advice import for_unusable
from edgeiris.pipeline.reflection import Reflection
from edgeiris.storage.people import People
from tests.rooms import mirrored, room

STRANGERS = range(30, 42)


@pytest.fixture(scope="module", params=["cpu", "classic"])
def recognizer(request):
    return Recognizer(request.param)


@pytest.fixture(scope="module")
def lit(picture):
    """lit(eye, number): a drawn eye that mirrors a tree behind a window. All the pupils are of one size."""
    locator = Recognizer("cpu")

    @cache
    def dark_iris(eye, number):
        """Its tissue is as faint as a brown iris's, which a room outweighs most easily."""
        image = picture(eye, number, dilation=0.4)
        found = locator.template(image).eye
        ys, xs = np.indices(image.shape, np.float32)
        tissue = found.visibility(xs, ys).clip(0, 1) ** 2
        mean = cv2.blur(image * tissue, (25, 25)) / (cv2.blur(tissue, (25, 25)) + 1e-6)
        return (image + 0.6 * tissue * (mean - image)).round().astype(np.uint8), found

    @cache
    def draw(eye, number=0, kind="leafy", share=0.4):
        return mirrored(*dark_iris(eye, number), room(kind, 4), share, np.random.default_rng([eye, number]))

    return draw


def answer(ask, *given):
    try:
        match = ask(*given)
    except UnusableImage:
        return None
    return match and match.person


def test_people_enrolled_by_one_window_are_told_apart_and_strangers_stay_out(gallery, lit):
    for eye in range(1, 9):
        gallery.enroll(f"p{eye}", [lit(eye, 0), lit(eye, 1)], "left")
    assert [answer(gallery.identify, lit(eye, 2)) for eye in range(1, 9)] == [f"p{eye}" for eye in range(1, 9)]
    assert not any(answer(gallery.identify, lit(eye)) for eye in STRANGERS)
    assert not any(answer(gallery.verify, "p1", lit(eye)) for eye in (2, 3, *STRANGERS))
    assert answer(gallery.verify, "p1", lit(1, 2)) == "p1"
    with pytest.raises(EnrolmentRefused) as refused:
        gallery.enroll("again", [lit(1, 3)], "left")
    assert refused.value.reason == "duplicate" and "'p1'" in str(refused.value)
    for name, images in (("p1", [lit(30)]), ("two people", [lit(30), lit(31)])):
        with pytest.raises(EnrolmentRefused) as refused:
            gallery.enroll(name, images, "left")
        assert refused.value.reason == "mismatch"


@pytest.mark.parametrize("kind", ["window", "leafy"])
def test_compare_and_a_gallery_of_one_do_not_take_a_room_for_a_person(recognizer, gallery, lit, kind):
    gallery.enroll("only", [lit(1, 0, kind), lit(1, 1, kind)], "left")
    assert answer(gallery.identify, lit(1, 2, kind)) == "only"
    assert not any(answer(gallery.identify, lit(eye, 0, kind)) for eye in STRANGERS)
    templates = [recognizer.template(lit(eye, 0, kind)) for eye in STRANGERS]
    if recognizer.backend == "classic":  # a locator may learn to mask the room, but these masks leave it in
        compared = recognizer.cascade.by_code(templates[0], np.stack([own.code for own in templates[1:]]))
        assert recognizer.cascade.calibration.score(compared.evidence).max() > 3
    scores = recognizer.compare_all(templates)
    assert np.triu(scores, 1).max() < 4
    for other, score in zip(templates[1:], scores[0, 1:], strict=True):
        both_ways = recognizer.compare(templates[0], other), recognizer.compare(other, templates[0])
        assert both_ways == pytest.approx((score, score), abs=0.02)


def test_three_people_enrolled_by_the_window_among_others_let_nobody_in(gallery, lit, picture):
    for eye in range(1, 9):
        gallery.enroll(f"p{eye}", lit(eye) if eye < 4 else picture(eye), "left")
    assert not any(answer(gallery.identify, lit(eye)) for eye in STRANGERS)
    assert [answer(gallery.identify, lit(eye, 2)) for eye in (1, 4)] == ["p1", "p4"]


def test_a_room_counts_less_between_unlike_pupils_and_where_many_mirror_it_unharmed(recognizer, lit, picture):
    probe, *others = (recognizer.template(lit(eye, 0, "window")) for eye in (1, 2, 3))
    signs = others[0].reflection
    dilated = replace(signs, dilation=signs.dilation + 0.2)
    assert between(probe, signs).sureness > 0.9 > 0.5 > between(probe, dilated).sureness
    witnesses, plain = [own.reflection for own in others], recognizer.template(picture(4)).reflection
    assert mirrored_by_all(probe, witnesses, 300)
    assert not mirrored_by_all(probe, witnesses, 30) and not mirrored_by_all(probe, [*witnesses, plain], 300)
    assert between(replace(probe, well_witnessed=True), signs).sureness < 0.5


def test_no_witnesses_clear_a_room_that_lies_all_over_both_irises(recognizer, lit):
    readings = (recognizer.read(lit(eye, 0, "canopy", 0.25)) for eye in STRANGERS)
    pairs = combinations([own for reading in readings for own in reading.templates], 2)
    probe, other = max(pairs, key=lambda pair: between(pair[0], pair[1].reflection).doubt)
    for shared in (0, 0.3):
        assert between(replace(probe, well_witnessed=True, shared=shared), other.reflection).doubt > 1


def test_an_eye_under_two_names_reaches_the_threshold_under_both(recognizer, gallery, picture):
    gallery.enroll("ann", picture(1, 0), "left")
    with gallery.database.writing():
        twin = People(gallery.database).add("twin")
        gallery.templates.store(twin.id, "left", picture(1, 1), recognizer.template(picture(1, 1)))
    for number in (0, 1, 2):
        tried = gallery.try_face((recognizer.template(picture(1, number)),))
        assert sum(hit.score >= tried.threshold for hit in tried.hits) == 2


def test_what_both_eyes_of_a_frame_show_is_hidden_from_each(lit, picture):
    recognizer = Recognizer("classic")
    pairs = combinations([recognizer.template(lit(eye)) for eye in STRANGERS], 2)
    face = next(pair for pair in pairs if recognizer.look_alike(*pair))
    cleared = recognizer.apart(face)
    assert all(0.1 < own.shared < 0.8 for own in cleared) and not recognizer.look_alike(*cleared)
    assert recognizer.apart(plain := tuple(recognizer.template(picture(eye)) for eye in (1, 2))) == plain


def test_a_picture_under_fainter_leaves_can_be_compared_but_is_not_enrolled(recognizer, gallery, lit):
    pictures = [lit(eye, 0, "canopy", 0.25) for eye in STRANGERS]
    covered = [
        own for own in pictures if (read := recognizer.read(own).templates) and read[0].cornea.leaves_nothing_calm()
    ]
    with pytest.raises(EnrolmentRefused) as refused:
        gallery.enroll("p", covered[0], "left")
    assert refused.value.reason == "reflection" and "shade" in str(refused.value.dropped)


def test_leaves_over_the_whole_iris_make_a_picture_unusable_and_noise_does_not(recognizer, lit, picture):
    readings = [recognizer.read(lit(eye, 0, "canopy", 0.8)) for eye in STRANGERS]
    problems = [reading.problem for reading in readings if reading.problem]
    assert problems and all(for_unusable(problem) == "reflection" and "shade" in str(problem) for problem in problems)
    others = [reading.templates[0] for reading in readings if reading.faces]
    assert np.triu(recognizer.compare_all(others), 1).max(initial=0) < 6
    noise = np.random.default_rng(0).normal(0, 12, picture(1).shape)
    assert recognizer.templates((picture(1) + noise).clip(0, 255).astype(np.uint8))


@pytest.mark.parametrize("signs", [b"", bytes(1056)], ids=["none", "an earlier layout"])
def test_a_template_stored_without_signs_of_a_room_still_keeps_strangers_out(gallery, lit, monkeypatch, signs):
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(Reflection, "to_bytes", lambda _: signs)
        gallery.enroll("only", lit(1), "left")
    assert answer(gallery.identify, lit(1, 2)) == "only"
    assert not any(answer(gallery.identify, lit(eye)) for eye in STRANGERS)
