from dataclasses import replace

import numpy as np
import pytest

from edgeiris import Recognizer
from edgeiris.bundle.bundle import Bundle
from edgeiris.matching import code


def test_a_code_whose_halves_turned_apart_gains_and_a_rigid_one_does_not(template):
    own = template(1).code
    sheared = np.c_[own[:, :32], np.roll(own, 1, 1)[:, 32:96], own[:, 96:]]
    assert code.bending(own, np.roll(own, 5, 1), 5, 3.0, 0.13) == pytest.approx(0, abs=1e-6)
    assert 0.1 < code.bending(own, sheared, 0, 3.0, 0.13) <= code.MOST_BENDING
    assert code.bending(own, sheared, 0, 3.0, 9.0) < code.bending(own, sheared, 0, 3.0, 0.13) / 2


@pytest.mark.parametrize("rotation", [-12, -3, 0, 4, 7])
def test_the_order_of_two_codes_does_not_matter(template, rotation):
    first, second = template(1).code, np.roll(template(1, 1).code, rotation, 1)
    there, back = code.bending(first, second, rotation, 2.0, 0.01), code.bending(second, first, -rotation, 2.0, 0.01)
    assert there == pytest.approx(back)


def test_a_curve_that_was_fitted_on_rigid_codes_gets_rigid_ones(recognizer, template, picture, tmp_path):
    rigid = replace(recognizer.bundle, calibration=replace(recognizer.bundle.calibration, stiffness=None))
    rigid.save(tmp_path / "rigid")
    index = (tmp_path / "rigid" / "bundle.json").read_text()
    assert '"format": 1' in index and "stiffness" not in index
    mates = template(1), recognizer.template(picture(1, 1, gaze=(25, 10), dilation=0.65))
    assert Recognizer("cpu", bundle=Bundle.load(tmp_path / "rigid")).compare(*mates) < recognizer.compare(*mates)
