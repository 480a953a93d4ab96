import itertools
from contextlib import ExitStack, closing
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest

from edgeiris_device.hardware.cameras import illuminator
from edgeiris_device.hardware.cameras.dimming import Challenge
from edgeiris_device.hardware.cameras.illuminator import NOT_FOLLOWED, OUT, Illuminator, IlluminatorConfig
from edgeiris_device.hardware.cameras.picture import measure
from edgeiris_device.hardware.cameras.v4l2 import V4l2Config
from edgeiris_device.hardware.gpio import Line
from edgeiris_device.simulation.soak.rig import wait_until
from tests.peers.dimming import IRIS, OPEN, challenged, flicker, recording
from tests.standins.camera import StandInCamera


@pytest.fixture
def rig(chip, monkeypatch):
    """rig(**camera): an illuminator and a stand-in camera, on a clock that only `film` moves."""
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(illuminator, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(illuminator, "SystemRandom", lambda random=Random(0): random)  # noqa: B008

    def build(fps=30, deep=False, steady=False, **camera):
        light = Illuminator(IlluminatorConfig(chip=chip.path, line=7, steady=steady))
        stack.enter_context(light.claimed())
        sensor = StandInCamera(OPEN, lambda: chip.levels[7], fps=None, **camera)

        def film(seconds, somebody=False):
            """The share of the time that the light was on, and the frames that were passed on."""
            lit, shown = [], []
            for _ in range(round(seconds * fps)):
                clock.now += 1 / fps
                frame = sensor.read()
                if somebody:
                    light.keep_lit()
                shown += [frame] * light.see(clock.now, lambda own=frame: own.astype(np.uint16) << 2 if deep else own)
                lit.append(chip.levels[7])
            return np.mean(lit), shown

        return SimpleNamespace(light=light, sensor=sensor, film=film)

    with ExitStack() as stack:
        yield build


def lit(frames):
    return all(abs(frame.mean() - OPEN.mean()) < 8 for frame in frames)


@pytest.mark.parametrize(("latency", "fps", "deep"), [(0, 30, False), (3, 30, True), (10, 30, False), (4, 120, False)])
def test_it_glances_while_nobody_is_there_and_no_dark_frame_is_passed_on(rig, latency, fps, deep):
    door = rig(fps, deep, latency=latency)
    door.film(4)
    duty, shown = door.film(5)
    assert duty == pytest.approx(0.2, abs=0.03) and len(shown) >= 9 and lit(shown)
    duty, shown = door.film(1, somebody=True)
    assert duty == 1 and len(shown) >= fps / 2 and lit(shown)
    door.light.challenge(Challenge(1, (IRIS,)))
    duty, shown = door.film(2, somebody=True)
    assert duty < 1 and lit(shown) and door.light.answer.followed
    assert door.film(5)[0] < 0.4


def test_a_glance_that_automatic_exposure_makes_white_is_drawn_out_but_not_again_and_again(rig):
    door = rig(adapts=0.15, shutter=(0.2, 0.9))
    door.film(6)
    duty, shown = door.film(18)
    assert 0.25 < duty < 0.45 and any(lit([frame]) for frame in shown)
    assert not all(measure(frame).fault for frame in shown[-40:])


@pytest.mark.parametrize("level", [0, 255])
def test_a_picture_that_the_light_does_not_change_is_still_looked_at(rig, level):
    door = rig(daylight=1.0)
    door.sensor.scene = np.full_like(OPEN, level)
    door.film(4)
    duty, shown = door.film(3)
    assert duty < 0.25 and len(shown) == 6


def test_three_failures_are_a_fault_each_makes_the_next_harder_and_a_pass_clears_it(rig, chip):
    door, dims, faults = rig(), [], []
    for asked, door.sensor.daylight in enumerate((1, 1, 1, 1, 0.5, 0.5)):
        door.film(0.5, somebody=True)
        chip.history.clear()
        door.light.challenge(Challenge(asked, (IRIS,)))
        door.film(3, somebody=True)
        assert (door.light.answer.asked, door.light.answer.followed) == (asked, asked >= 4)
        dims.append(chip.history.count((7, False)))
        faults.append(door.light.health.faults.get("illuminator"))
    assert dims == [3, 4, 5, 5, 5, 3] and faults == [None, None, NOT_FOLLOWED, NOT_FOLLOWED, None, None]


@pytest.mark.parametrize("beside_a_live_eye", [False, True])
def test_an_iris_that_shines_by_itself_fails_however_its_surroundings_darken(rig, beside_a_live_eye):
    door = rig()
    read, display = door.sensor.read, np.s_[IRIS.y - 24 : IRIS.y + 24, IRIS.x - 24 : IRIS.x + 24]

    def with_display():
        frame = read()
        frame[display] = OPEN[display]
        return frame

    door.sensor.read = with_display
    door.film(0.5)
    door.light.challenge(Challenge(1, (type(IRIS)(20, 20, 10),) * beside_a_live_eye + (IRIS,)))
    door.film(2.5)
    assert not door.light.answer.followed


def test_a_live_eye_passes_through_lag_automatic_exposure_daylight_and_blinks_and_no_stream_does():
    random = Random(1)
    for daylight, _ in itertools.product((0, 0.6), range(12)):
        assert challenged(random, daylight=daylight, restless=True)[0]
    for _ in range(12):
        assert not any(challenged(random, 4, lamp)[0] for lamp in (bool, flicker(random), recording(random, 4)))


def test_a_lamp_that_dies_in_the_dark_is_a_fault_and_a_corridor_with_nothing_near_is_none(rig):
    door = rig()
    wired = door.sensor.lamp

    def fault_after(seconds, works):
        door.sensor.lamp = wired if works else bool
        door.film(seconds)
        return door.light.health.faults.get("illuminator")

    assert [fault_after(*turn) for turn in ((7, True), (1, False), (3, False), (1.5, True))] == [None, None, OUT, None]
    fault_after(20, False)
    assert [fault_after(*turn) for turn in ((2, True), (10, False))] == [None, None]


def test_a_steady_illuminator_stays_on(rig):
    duty, shown = rig(steady=True).film(5)
    assert (duty, len(shown)) == (1, 150)


def test_a_line_that_fails_is_a_fault_until_it_works_again(chip, monkeypatch, tmp_path):
    node = StandInCamera(OPEN, lambda: chip.levels[7]).plug(monkeypatch, tmp_path)
    wired = {"chip": chip.path, "line": 7}
    config = V4l2Config(type="v4l2", device=node, width=160, height=120, illuminator=wired)

    def broken(*_):
        raise OSError(19, "No such device")

    with closing(config.open_working()) as camera:
        with monkeypatch.context() as patch:
            patch.setattr(Line, "switch", broken)
            camera.challenge(Challenge(1, (IRIS,)))
            assert wait_until(lambda: "camera.illuminator" in camera.health().faults.get("camera", ""), 5)
        assert wait_until(lambda: not camera.health().faults, 5) and camera.take(5).answer is None
    assert not chip.levels[7] and not chip.claimed
