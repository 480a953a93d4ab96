import math

from hypothesis import given
from hypothesis import strategies as st

from edgeiris_device.door.state import Door, Inputs, Timing, step

TIMING = Timing(open_seconds=3, held_seconds=10)
rarely = st.sampled_from([False, False, False, True])
moments = st.lists(st.tuples(st.floats(0.01, 8), st.builds(Inputs, rarely, st.booleans(), rarely), rarely), max_size=40)


def play(history):
    door, now = Door(), 0.0
    for wait, inputs, granted in history:
        now += wait
        door = step(door, now, inputs, granted, TIMING)
        yield now, inputs, granted, door


@given(moments)
def test_it_is_unlocked_only_within_a_pulse_of_a_grant_or_a_press(history):
    cause = -math.inf
    for now, inputs, granted, door in play(history):
        cause = now if granted or inputs.exit else cause
        assert door.unlocked_until <= cause + TIMING.open_seconds


@given(moments)
def test_the_exit_button_and_a_grant_unlock_whatever_else_holds(history):
    assert all(door.unlocked(now) for now, inputs, granted, door in play(history) if inputs.exit or granted)


@given(moments)
def test_alarms_follow_the_inputs(history):
    opened = None
    for now, inputs, _, door in play(history):
        opened = (opened or now) if inputs.contact else None
        assert ("tamper" in door.alarms) == inputs.tamper
        assert ("held_open" in door.alarms) == bool(opened and now - opened > TIMING.held_seconds)
        assert inputs.contact or "forced" not in door.alarms


@given(moments)
def test_an_opening_is_forced_if_nothing_unlocked_the_door_and_never_if_it_is_unlocked(history):
    cause, was_open = -math.inf, False
    for now, inputs, granted, door in play(history):
        cause = now if granted or inputs.exit else cause
        if inputs.contact and not was_open:
            assert now <= cause + TIMING.open_seconds + 1 or "forced" in door.alarms
            assert not (door.unlocked(now) and "forced" in door.alarms)
        was_open = inputs.contact


def test_it_relocks_as_the_door_shuts_and_reports_a_stuck_button():
    *_, (now, _, _, door) = play([(1, Inputs(), True), (0.5, Inputs(contact=True), False), (0.5, Inputs(), False)])
    assert not door.unlocked(now)
    *_, (now, _, _, door) = play([(8, Inputs(exit=True), False)] * 6)
    assert door.unlocked(now)
    assert door.alarms == {"exit_stuck"}


def test_a_grant_just_before_the_door_shuts_behind_the_last_person_keeps_its_pulse():
    shut, ajar = Inputs(), Inputs(contact=True)
    first = [(1, shut, True), (0.5, ajar, False)]
    second = [(0.5, ajar, True), (0.1, shut, False), (0.5, ajar, False), (0.5, shut, False)]
    assert [door.unlocked(now) for now, _, _, door in play(first + second)][2:] == [True, True, True, False]


def test_so_does_a_press_of_the_exit_button_and_a_grant_before_the_last_person_has_opened():
    shut, ajar, pressed = Inputs(), Inputs(contact=True), Inputs(exit=True, contact=True)
    for second in ([(0.5, ajar, False), (0.2, pressed, False)], [(0.5, shut, True), (0.2, ajar, False)]):
        history = [(1, shut, True), *second, (0.2, ajar, False), (0.1, shut, False)]
        assert all(door.unlocked(now) for now, _, _, door in play(history))
