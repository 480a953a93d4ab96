"""The camera's view, and the eyes that were taken, for a page."""

from base64 import b64encode

import cv2

from edgeiris.arrays import Array, Image
from edgeiris.formats.picture import outline
from edgeiris.pipeline.geometry import Pyramid, Window
from edgeiris_device.decision.view import View

_LARGEST = (360, 480)
_EYE_WIDTH = 240


def preview(view: View, mirrored: bool) -> str | None:
    """A JPEG in base 64, with every eye that was found outlined."""
    if view.image is None:
        return None
    height, width = view.image.shape
    step = max(height / _LARGEST[0], width / _LARGEST[1])
    shape = max(1, round(height / step)), max(1, round(width / step))
    window = Window.centred((width - 1) / 2, (height - 1) / 2, step, shape)
    panel = cv2.cvtColor(Pyramid(view.image).view(window.matrix(), shape), cv2.COLOR_GRAY2BGR)
    for face in view.faces:
        for template in face:
            outline(panel, template.eye, window, thickness=2)
    return _jpeg(cv2.flip(panel, 1) if mirrored else panel)


def eye_picture(crop: Image) -> str:
    """A JPEG in base 64."""
    scale = _EYE_WIDTH / crop.shape[1]
    return _jpeg(cv2.resize(crop, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))


def _jpeg(picture: Array) -> str:
    return b64encode(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()).decode()
