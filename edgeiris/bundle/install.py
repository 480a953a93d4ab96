"""Change a home's model bundle. The old one serves until every stored eye has a template from the new one."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from edgeiris.bundle.bundle import Bundle
from edgeiris.bundle.home import Home
from edgeiris.classic import method as classic
from edgeiris.errors import BundleError
from edgeiris.gallery.gallery import Gallery
from edgeiris.recognizer import Recognizer
from edgeiris.system.files import folder_lock
from edgeiris.system.parallel import Progress

KeyFile = str | os.PathLike[str] | None


def install(
    home: Home, bundle: Bundle, key_file: KeyFile = None, progress: Progress | None = None, force: bool = False
) -> None:
    """Safe to interrupt: run it again, and it goes on. Unless forced, refuses a bundle that would lose an eye."""
    with _alone(home), _derived(home, bundle, key_file, progress, force) as gallery:
        bundle.save(home.bundles / bundle.id)
        if home.history()[0] != bundle.id:
            _switch(home, gallery, bundle, bundle.id)


def roll_back(home: Home, key_file: KeyFile = None, progress: Progress | None = None, force: bool = False) -> Bundle:
    """Return to the bundle before this one, with everybody who was enrolled since."""
    with _alone(home):
        if len(home.history()) < 2:
            raise BundleError(f"{home.folder}: no other bundle was in use here, so there is nothing to roll back to")
        bundle = Bundle.load(home.bundle_folder(back=1))
        with _derived(home, bundle, key_file, progress, force) as gallery:
            _switch(home, gallery, bundle, home.history()[1])
    return bundle


@contextmanager
def _alone(home: Home) -> Iterator[None]:
    home.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    home.bundles.mkdir(exist_ok=True)
    with folder_lock(home.bundles):
        yield


@contextmanager
def _derived(
    home: Home, bundle: Bundle, key_file: KeyFile, progress: Progress | None, force: bool
) -> Iterator[Gallery]:
    with (
        Recognizer("cpu", home=home.folder, bundle=bundle) as recognizer,
        Gallery(home.folder, recognizer, key_file=key_file, progress=progress) as gallery,
    ):
        if (lost := gallery.unreadable_eyes()) and not force:
            eyes = ", ".join(f"{name!r} ({side})" for name, side in lost[:5])
            raise BundleError(
                f"bundle {bundle.id} cannot read {len(lost)} enrolled eyes, among them {eyes}; "
                "nothing changed. Use --force, then remove those eyes and enrol them again"
            )
        yield gallery


def _switch(home: Home, gallery: Gallery, bundle: Bundle, name: str | None) -> None:
    """Keep this bundle and the one it replaces, with their templates, and drop the rest."""
    history = [name, home.history()[0]]
    models = [bundle.template_model, classic.TEMPLATE_MODEL]
    with suppress(BundleError):  # replacing a damaged bundle is one use of an install
        models.append(Bundle.load(home.bundle_folder()).template_model)
    home.record(history)
    gallery.audit.change("model", bundle=bundle.id)
    gallery.templates.drop_all_but(models)
    for folder in home.bundles.iterdir():
        if folder.is_dir() and folder.name not in history:
            shutil.rmtree(folder)
