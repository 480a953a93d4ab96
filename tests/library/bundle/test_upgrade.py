from dataclasses import replace

import onnx
import pytest

from edgeiris import BundleError, Gallery, Recognizer, UnusableImage
from edgeiris.bundle import install
from edgeiris.bundle.bundle import Bundle
from edgeiris.bundle.home import PACKAGED, Home
from edgeiris.gallery import cache


def variant(bundle, name):
    """The same networks under another hash, which a gallery takes for a new model."""
    encoder = onnx.load_from_string(bundle.files["encoder.onnx"])
    encoder.doc_string = name
    return replace(bundle, files={**bundle.files, "encoder.onnx": encoder.SerializeToString()})


@pytest.fixture
def site(gallery, home, picture, monkeypatch):
    monkeypatch.setattr("edgeiris.strangers.broken_promise", lambda _: None)  # test_strangers.py tries the networks
    for eye in (1, 2, 3):
        gallery.enroll(f"p{eye}", [picture(eye, 0), picture(eye, 1)], "left")
    return Home(home)


def identified(site, image):
    with Gallery(site.folder, Recognizer("cpu", bundle=site.bundle_folder())) as gallery:
        return gallery.identify(image).person


def test_an_interrupted_install_changes_nothing_and_goes_on(site, recognizer, picture, monkeypatch):
    monkeypatch.setattr(cache, "DERIVED_AT_ONCE", 2)
    new, heard = variant(recognizer.bundle, "new"), []

    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        install.install(site, new, progress=interrupt)
    assert site.bundle_folder() == PACKAGED
    install.install(site, new, progress=lambda *step: heard.append(step))
    assert heard == [(2, 4), (4, 4)]
    assert Bundle.load(site.bundle_folder()).id == new.id
    assert identified(site, picture(2, 2)) == "p2"


def test_rollback_keeps_those_enrolled_since_and_the_old_model_sees_them_meanwhile(site, gallery, recognizer, picture):
    with pytest.raises(BundleError, match="nothing to roll back"):
        install.roll_back(site)
    install.install(site, variant(recognizer.bundle, "new"))
    with Gallery(site.folder, Recognizer("cpu", bundle=site.bundle_folder())) as newer:
        newer.enroll("p4", [picture(4, 0)], "left")
    assert gallery.identify(picture(4, 1)).person == "p4"
    assert install.roll_back(site).id == recognizer.bundle.id
    assert identified(site, picture(4, 2)) == "p4"


def test_only_two_bundles_are_kept(site, gallery, recognizer):
    for name in "abc":
        install.install(site, variant(recognizer.bundle, name))
    assert sorted(path.name for path in site.bundles.iterdir() if path.is_dir()) == sorted(site.history())
    assert gallery.database.sql.value("SELECT count(DISTINCT model) FROM codes") == 2


def test_a_bundle_that_is_uncalibrated_or_would_lose_an_eye_is_refused(site, recognizer, monkeypatch):
    with pytest.raises(BundleError, match="not calibrated"):
        install.install(site, replace(recognizer.bundle, calibration=None))
    monkeypatch.setattr(Recognizer, "template_or_problem", lambda *_: UnusableImage("no_eye", ""))
    with pytest.raises(BundleError, match="cannot read 3 enrolled eyes"):
        install.install(site, variant(recognizer.bundle, "blind"))
    assert site.bundle_folder() == PACKAGED
