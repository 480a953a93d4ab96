from contextlib import ExitStack, closing

import numpy as np
import pytest
import videodev2 as v4l2
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeiris_device.hardware.cameras import live
from edgeiris_device.hardware.cameras.exposure import BRIGHTEST, DARKEST, Metering, iris_level
from edgeiris_device.hardware.cameras.v4l2 import V4l2Config, V4l2Exposure
from edgeiris_device.hardware.cameras.videodev import VideoNode
from edgeiris_device.simulation.soak.rig import wait_until
from tests.standins.camera import AUTOMATIC, MANUAL, StandInCamera

IRIS = np.full((64, 64), 100, np.uint8)
FINE, DOUBLING, COARSE, NARROW = tuple(range(1, 2000)), (5, 10, 20, 39, 78, 156, 312), (4, 20, 100, 500), (90, 100, 110)


@pytest.fixture(scope="module")
def exposure_of(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dev")
    with ExitStack() as stack:
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        yield lambda sensor: V4l2Exposure(stack.enter_context(closing(VideoNode(sensor.plug(patch, folder)))), 30)


def steered(sensor, frames, exposure, first=1):
    """The iris's level in each frame."""
    levels = []
    for number in range(first, first + frames):
        levels.append(float(np.median(sensor.read())))
        exposure.steer(Metering(number, levels[-1]), number)
    return levels


@settings(max_examples=40)
@given(
    brightness=st.floats(0.2, 15),
    latency=st.integers(0, 4),
    values=st.sampled_from([FINE, DOUBLING, COARSE, NARROW]),
    stale=st.integers(0, 10),
)
def test_it_comes_to_rest_on_any_sensor_and_on_a_good_value_if_there_is_one(
    exposure_of, brightness, latency, values, stale
):
    manual = values[stale * (len(values) - 1) // 10] if values is not FINE else 1 + 30 * stale
    sensor = StandInCamera(IRIS, brightness=brightness, latency=latency, values=values, manual=manual, fps=None)
    levels = steered(sensor, 160, exposure_of(sensor))
    assert len(sensor.asked) <= 8 and np.ptp(levels[80:]) <= 2
    if values in (FINE, DOUBLING):
        assert DARKEST - 1 <= levels[-1] <= BRIGHTEST + 1
    assert values is NARROW or levels[-1] <= BRIGHTEST + 1
    assert all(value <= max(333, manual) for value in sensor.asked)


def test_a_well_exposed_iris_leaves_the_camera_alone_and_new_light_is_followed(exposure_of):
    sensor = StandInCamera(IRIS, fps=None)
    exposure = exposure_of(sensor)
    steered(sensor, 30, exposure)
    assert (sensor.mode, sensor.asked) == (AUTOMATIC, [])
    for turn, sensor.brightness in enumerate((0.05, 6, 0.4), 1):
        level = steered(sensor, 40, exposure, first=40 * turn)[-1]
        assert level < 25 if sensor.brightness == 0.05 else DARKEST <= level <= BRIGHTEST
    exposure.release()
    assert (sensor.mode, sensor.manual) == (AUTOMATIC, 100)


def test_a_camera_with_no_control_or_one_that_refuses_goes_on_as_it_is(exposure_of):
    without, refusing = StandInCamera(IRIS, values=(), fps=None), StandInCamera(IRIS, fps=None)
    modes, obey = [], refusing.set
    refusing.set = lambda name, value: name != refusing.control and (modes.append(value), obey(name, value))
    for sensor in (without, refusing):
        sensor.brightness = 0.2
        assert steered(sensor, 60, exposure_of(sensor))[-1] < 25 and sensor.mode == AUTOMATIC
    assert modes == [MANUAL, AUTOMATIC]


def test_a_sensor_that_counts_its_exposure_in_rows_is_steered_and_set(exposure_of, monkeypatch, tmp_path):
    sensor = StandInCamera(IRIS, brightness=0.06, fps=None, control=v4l2.V4L2_CID_EXPOSURE, mode=MANUAL)
    exposure = exposure_of(sensor)
    assert DARKEST <= steered(sensor, 60, exposure)[-1] <= BRIGHTEST and sensor.manual > 333
    exposure.release()
    assert sensor.manual == 100
    V4l2Config(
        type="v4l2", device=sensor.plug(monkeypatch, tmp_path), width=64, height=64, exposure=80
    ).sensor().close()
    assert sensor.manual == 80


def test_the_level_is_the_irises_whatever_lies_around_it(picture, template):
    image, eye = picture(1, 0), template(1).eye
    rows, columns = np.indices(image.shape)
    against_a_window = np.where(eye.iris.depth(columns, rows) > 0, image, 255).astype(np.uint8)
    assert (
        iris_level(against_a_window, eye)
        == iris_level(image, eye)
        == pytest.approx(2 * iris_level(image // 2, eye), 0.03)
    )


@pytest.mark.parametrize("ending", ["nobody is there", "closed", "fixed"])
def test_the_cameras_own_mode_comes_back_and_a_fixed_exposure_stays(monkeypatch, tmp_path, ending):
    sensor = StandInCamera(IRIS, brightness=0.3, fps=200)
    node = sensor.plug(monkeypatch, tmp_path)
    monkeypatch.setattr(live, "_UNMETERED_SECONDS", 0.5)
    fixed = {"exposure": 80} if ending == "fixed" else {}
    with closing(V4l2Config(type="v4l2", device=node, width=64, height=64, **fixed).open()) as camera:
        for _ in range(40):
            frame = camera.take(5)
            camera.meter(Metering(frame.number, level := np.median(frame.decode())))
        assert sensor.mode == MANUAL and (sensor.asked == [80] if fixed else level >= DARKEST)
        assert ending != "nobody is there" or wait_until(lambda: sensor.mode == AUTOMATIC, 5)
    assert (sensor.mode, sensor.manual) == ((MANUAL, 80) if fixed else (AUTOMATIC, 100))
