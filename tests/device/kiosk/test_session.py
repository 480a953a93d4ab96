from contextlib import nullcontext

import numpy as np
import pytest

from edgeiris import EdgeIrisError, EnrolmentRefused
from edgeiris.storage.people import People, Person
from edgeiris.synthetic import capture
from edgeiris_device.kiosk.session import Session
from tests.spoiling import in_daylight

STILL = {"radius": 58.0, "tilt": 0.0}
SHUT = -1.1


@pytest.fixture
def kiosk(gallery, view_of):
    """kiosk(frames): show them at four a second, or until the stage changes. Its `session` enrols ann."""

    def show(frames, until=None):
        for image in frames:
            show.session.see(view_of(image))
            if show.session.stage == "confirm":
                show.session.confirm()
            if show.session.stage == until:
                break
        return show.session.stage

    show.session = Session(gallery, "ann", {}, existing=False, frames=10)
    return show


@pytest.fixture
def frames(face):
    return lambda *eyes, count=14, **pose: [face(*eyes, number % 7, **STILL | pose) for number in range(count)]


def test_both_eyes_are_captured_at_once_each_as_its_own_side(kiosk, frames, gallery, picture):
    assert kiosk(frames(1, 2, count=2)) == "both"
    assert kiosk(frames(1, 2), until="done") == "done"
    assert (kiosk.session.eyes, gallery.people()[0].eyes) == (["left", "right"], {"left": 3, "right": 3})
    assert [gallery.identify(picture(eye, 0)).eye for eye in (1, 2)] == ["left", "right"]


def test_a_right_eye_that_came_first_and_alone_is_not_stored_as_the_left(kiosk, frames, gallery, picture):
    assert kiosk(frames(1, 2, opening=(SHUT, 0.9), count=30, radius=64.0), until="right") == "right"
    assert kiosk(frames(1, 2, count=20), until="done") == "done"
    assert gallery.identify(picture(2, 0)).eye == "right"


def test_skipping_the_left_takes_only_the_right_from_frames_of_both(kiosk, frames, gallery, picture):
    kiosk.session.skip()
    assert kiosk(frames(1, 2, count=16), until="done") == "done"
    assert (gallery.identify(picture(1, 0)), gallery.identify(picture(2, 0)).eye) == (None, "right")


def test_nothing_is_captured_with_two_people_in_view(kiosk, frames, face):
    other = face(3, 4, size=(900, 800), centre=(450, 330), radius=50)
    crowded = np.hstack([frames(1, 2, count=1, opening=(SHUT, 0.9))[0], other])
    kiosk([crowded])
    assert (kiosk.session.advice, kiosk.session.captured) == ("one_at_a_time", 0)


def test_nothing_is_captured_in_colour_however_long_one_waits(kiosk, picture, template):
    kiosk([in_daylight(picture(1, 0), template(1).eye)] * 36)
    assert (kiosk.session.stage, kiosk.session.advice, kiosk.session.captured) == ("left", "colour", 0)


def test_somebody_else_does_not_pass_the_test(kiosk, frames, gallery):
    assert kiosk(frames(1, 2), until="test") == "test"
    assert kiosk(frames(3, 4)) == "test" and not gallery.people()


def test_an_upside_down_camera_is_named_and_enrols_nobody(kiosk, frames, gallery):
    with pytest.raises(EnrolmentRefused, match="upside down"):
        kiosk([frame[::-1, ::-1] for frame in frames(1, 2)])
    assert not gallery.people()


def test_advice_that_cannot_be_followed_does_not_block_an_enrolment(kiosk):
    images = [capture(1, number, centre=(320.0, 70.0), radius=105.0, opening=0.95) for number in range(7)]
    assert kiosk(images * 4) == "left" and not kiosk.session.captured
    assert kiosk(images * 2, until="right") == "right"


@pytest.mark.parametrize(("right", "proven"), [(2, True), (None, False)])
def test_an_eye_is_replaced_only_beside_proof_and_only_once_the_new_one_is_stored(
    kiosk, frames, gallery, picture, right, proven
):
    gallery.enroll("ann", picture(3, 0), "left"), gallery.enroll("ann", picture(2, 0), "right")
    kiosk.session = Session(gallery, "ann", {}, existing=True, frames=10, replacing="left")
    assert not kiosk.session.may_skip
    if proven:
        assert kiosk(frames(1, right), until="test") == "test"
    else:
        kiosk([picture(1, number) for number in range(7)] * 8, until="right"), kiosk.session.skip()
    assert kiosk.session.to_test == ["left", "right"][: 1 + proven] and gallery.identify(picture(3, 1))
    with nullcontext() if proven else pytest.raises(EnrolmentRefused, match="nothing shows that this is 'ann'"):
        kiosk(frames(1, right) if proven else [picture(1, number) for number in range(7)] * 8, until="done")
    assert [bool(gallery.identify(picture(eye, 1))) for eye in (1, 2, 3)] == [proven, True, not proven]


@pytest.mark.parametrize(
    ("name", "details", "cause"),
    [
        ("BO", {}, "called 'Bo' already; if that is who this is, pick them"),
        ("Cy", {"valid_until": "2020-01-31"}, "last day is 2020-01-31, which has passed"),
        ("Cy", {"number": "007"}, "belongs to 'Bo'"),
    ],
)
def test_what_could_not_be_stored_is_refused_before_any_capture(gallery, name, details, cause):
    People(gallery.database).put(Person("0" * 24, "Bo", {}, {"number": "7"}))
    with pytest.raises(EdgeIrisError, match=cause):
        Session(gallery, name, details, existing=False, frames=10)
