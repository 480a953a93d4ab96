"""Iris recognition: image → template → match.

Names load on first use, so that a command which needs no model does not wait for OpenCV and ONNX Runtime.
"""

from edgeiris.errors import BackendError, BundleError, EdgeIrisError, EnrolmentRefused, GalleryError, UnusableImage

TYPE_CHECKING = False  # typing's own would make `edgeiris lock` wait for that module
if TYPE_CHECKING:
    from edgeiris.formats.images import read_image
    from edgeiris.gallery.gallery import Gallery, Match
    from edgeiris.pipeline.template import Template
    from edgeiris.recognizer import Recognizer

__all__ = [
    "BackendError",
    "BundleError",
    "EdgeIrisError",
    "EnrolmentRefused",
    "Gallery",
    "GalleryError",
    "Match",
    "Recognizer",
    "Template",
    "UnusableImage",
    "read_image",
]
_MODULES = {
    "Gallery": "gallery.gallery",
    "Match": "gallery.gallery",
    "Recognizer": "recognizer",
    "Template": "pipeline.template",
    "read_image": "formats.images",
}


def __getattr__(name: str) -> object:
    from importlib import import_module

    if name == "__version__":
        return import_module("importlib.metadata").version("edgeiris")
    if name not in _MODULES:
        raise AttributeError(f"module 'edgeiris' has no attribute {name!r}")
    return getattr(import_module(f"edgeiris.{_MODULES[name]}"), name)
