from dataclasses import replace

import numpy as np
import pytest

from edgeiris import BundleError, Recognizer, strangers
from edgeiris.bundle import install
from edgeiris.bundle.home import PACKAGED, Home


def raised(calibration, by, above=0.0):
    scores = np.array(calibration.scores)
    return replace(calibration, scores=tuple((scores + by * (scores >= above)).tolist()))


FORGERIES = {
    "every score raised": lambda own: raised(own, 6),
    "only the scores that few strangers reach": lambda own: raised(own, 6, above=3.8),
    "a steeper tail": lambda own: replace(own, slope=20 * own.slope),
    "narrower spreads": lambda own: replace(own, spread_weights=(-1.0, *own.spread_weights[1:]), least_spread=0.1),
}


@pytest.mark.parametrize("edit", FORGERIES.values(), ids=FORGERIES)
@pytest.mark.slow
def test_a_bundle_with_a_bolder_calibration_is_not_installed_even_by_force(home, recognizer, edit):
    forged = replace(recognizer.bundle, calibration=edit(recognizer.bundle.calibration))
    with pytest.raises(BundleError, match="could let a stranger in"):
        install.install(Home(home), forged, force=True)
    assert Home(home).bundle_folder() == PACKAGED


def test_a_sound_bundle_is_tried_once_and_one_edited_in_its_place_never_serves(home, recognizer, monkeypatch):
    sound = replace(recognizer.bundle, terms=("Ours.",))
    install.install(Home(home), sound)
    with monkeypatch.context() as patch:
        patch.delattr(strangers, "broken_promise")
        assert Recognizer("cpu", home=home).bundle.id == sound.id

    replace(sound, calibration=raised(sound.calibration, 6)).save(Home(home).bundle_folder())
    fallen = Recognizer(home=home)
    assert fallen.backend == "classic"
    assert "could let a stranger in" in fallen.runner.note
