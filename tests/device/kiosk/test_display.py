"""What the screen at the door says as somebody comes and goes."""

from types import SimpleNamespace

import pytest

from edgeiris.pipeline.advice import Advice
from edgeiris_device.daemon.status import Status
from edgeiris_device.decision.controller import Decision, Look
from edgeiris_device.decision.tracker import Sighting
from edgeiris_device.decision.view import View
from edgeiris_device.kiosk.display import Display


@pytest.fixture
def door():
    door = SimpleNamespace(time=1.0, status=Status())
    display = Display(lambda: door.time)

    def sees(advice, visitor=1, answered=True, after=0.2):
        """With no visitor, the eyes are too far away to be followed."""
        door.time += after
        sighting = visitor and Sighting(visitor, False, False, False)
        view = View(None, door.time, frozenset({1}), sighting=sighting, advice=advice)
        display.advise(view, Look(None, answered=bool(visitor and answered)))
        shown = display.now(door.status)
        return shown["state"], shown.get("advice")

    def decides(reason, advice=None):
        record = {"decision": "denied" if reason else "granted", "reason": reason, "advice": advice}
        display.show(Decision(record, "ann", None, None))

    door.sees, door.decides = sees, decides
    return door


def test_after_a_poor_image_the_advice_follows_the_visitor(door):
    door.decides("poor_image", "closer")
    assert door.sees(Advice.BACK) == ("denied", "back")
    assert door.sees(Advice.CENTRE, after=5) == ("looking", "centre")


@pytest.mark.parametrize(("reason", "state"), [(None, "granted"), ("no_match", "denied"), ("suspended", "denied")])
def test_somebody_who_walks_off_is_not_called_back_but_the_next_is_advised(door, reason, state):
    door.decides(reason)
    assert door.sees(Advice.CENTRE) == door.sees(Advice.CLOSER, visitor=None) == (state, None)
    assert door.sees(Advice.CLOSER, visitor=2, answered=False) == ("looking", "closer")


def test_a_lockdown_invites_no_second_try(door):
    door.status = Status(lockdown=True)
    assert door.sees(Advice.CLOSER, answered=False) == ("lockdown", None)
    door.decides("lockdown")
    assert door.sees(Advice.GOOD) == ("lockdown", None)
