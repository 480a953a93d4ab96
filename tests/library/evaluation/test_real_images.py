"""The accuracy that the model card claims. EDGEIRIS_DATA names a folder of `<set>-test.csv` manifests."""

import os
from pathlib import Path

import pytest

from edgeiris import EnrolmentRefused
from edgeiris.evaluation.dataset import read_dataset
from edgeiris.evaluation.report import evaluate

DATA = Path(os.environ.get("EDGEIRIS_DATA", ""))
pytestmark = pytest.mark.skipif("EDGEIRIS_DATA" not in os.environ, reason="EDGEIRIS_DATA names no real images")
MOST_FNMR = {"interval": 5e-4, "v1": 5e-4, "iitd": 5e-3, "lamp": 1.2e-2, "thousand": 9e-3, "mmu1": 5e-3}


@pytest.mark.parametrize("name", MOST_FNMR)
def test_accuracy_and_promise(recognizer, name):
    report = evaluate(read_dataset(DATA / f"{name}-test.csv"), recognizer)[0]
    assert report.operating_points[2].fnmr <= MOST_FNMR[name]
    assert report.worst_promise.ratio <= 2
    assert report.open_set.let_in == report.open_set.misnamed == 0
    assert report.open_set.missed <= 0.02 * report.open_set.probes
    assert len(report.spoofs) <= 0.005 * report.images


def test_real_prints_are_refused(recognizer):
    assert {
        recognizer.template_or_problem(s.path, live=True).reason for s in read_dataset(DATA / "prints-test.csv")
    } == {"spoof"}


def test_one_person_under_two_numbers_is_caught(gallery):
    gallery.enroll("074", sorted(DATA.glob("iitd/074L_*"))[:3], "left")
    with pytest.raises(EnrolmentRefused, match="074"):
        gallery.enroll("134", sorted(DATA.glob("iitd/134L_*"))[:3], "left")
