import pytest

from edgeiris_device.access.clock import Clock

START = 1.8e9


def readings(steps, ntp):
    """After each step of the wall clock, which are a second apart."""
    now = {"wall": START, "passed": 0.0}
    clock = Clock(lambda: now["wall"] + now["passed"], lambda: now["passed"], lambda: ntp)
    clock.read()
    for seconds in steps:
        now.update(wall=now["wall"] + seconds, passed=now["passed"] + 1)
        yield clock.read()


@pytest.mark.parametrize("seconds", [300, 9 * 3600])
def test_a_step_back_by_ntp_is_followed_at_once(seconds):
    assert [(own.time, own.doubt) for own in readings([-seconds, 0], True)] == [
        (START - seconds + 1, None),
        (START - seconds + 2, None),
    ]


def test_five_minutes_back_by_hand_refuse_nobody_and_gain_no_time():
    [reading] = readings([-300], False)
    assert (reading.time, reading.doubt) == (pytest.approx(START + 1, abs=0.01), None)


def test_ntp_cannot_take_back_a_day_in_small_steps():
    assert list(readings([-3600] * 24, True))[-1].doubt
