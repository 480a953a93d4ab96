"""A camera's pixel formats, as 8-bit grey."""

from typing import Literal

import cv2
import numpy as np

from edgeiris.arrays import Array, Image
from edgeiris.formats.colour import SAMPLES, is_colour
from edgeiris.formats.images import to_eight_bits
from edgeiris_device.hardware.errors import DeviceError

Format = Literal["GREY", "Y10", "Y12", "Y16", "YUYV", "YUV420", "MJPEG"]


def bytes_per_pixel(pixel_format: Format) -> int:
    """In a row of the first plane."""
    return 1 if pixel_format in ("GREY", "YUV420") else 2


def frame_bytes(pixel_format: Format, height: int, stride: int) -> int:
    """The size of a whole frame whose rows start `stride` bytes apart. A JPEG may have any."""
    if pixel_format == "MJPEG":
        return 1
    return stride * height + (stride // 2 * (height // 2) * 2 if pixel_format == "YUV420" else 0)


def without_padding(data: Array, pixel_format: Format, width: int, height: int, stride: int) -> Array:
    """Padding holds whatever was in the memory, which could make a frozen picture look new."""
    if pixel_format == "MJPEG":
        return data
    rows = data[: stride * height].reshape(height, stride)[:, : width * bytes_per_pixel(pixel_format)].ravel()
    if pixel_format != "YUV420":
        return rows
    return np.concatenate([rows, _chroma(data, height, stride)[..., : width // 2].ravel()])


def decode(raw: Array, pixel_format: Format, width: int, height: int) -> Image:
    # The name does not tell where the bits are: sensors send 10 or 12 as Y16, and Jetsons shift Y10 up.
    return to_eight_bits(np.ascontiguousarray(unpack(raw, pixel_format, width, height)))


def unpack(raw: Array, pixel_format: Format, width: int, height: int) -> Array:
    """The grey samples on the sensor's own scale, with no copy where the format allows."""
    if pixel_format == "MJPEG":
        return _from_jpeg(raw, cv2.IMREAD_GRAYSCALE)
    rows = _rows(raw, pixel_format, width, height)
    if pixel_format in ("GREY", "YUYV", "YUV420"):
        return rows[:, :: bytes_per_pixel(pixel_format)]
    return rows.view("<u2")


def in_colour(raw: Array, pixel_format: Format, width: int, height: int) -> bool:
    """Whether the frame was taken in visible light. Only a format that carries colour can tell."""
    if pixel_format == "MJPEG":
        return is_colour(_from_jpeg(raw, cv2.IMREAD_REDUCED_COLOR_4))
    if pixel_format == "YUYV":
        pairs = _rows(raw, pixel_format, width, height)[:, : width // 2 * 4].reshape(height, -1, 4)
    elif pixel_format == "YUV420":
        luma = _rows(raw, pixel_format, width, height)
        blue, red = _chroma(_bytes(raw), height, width)
        pairs = np.dstack([luma[1::2, :-1:2], blue, luma[1::2, 1::2], red])
    else:
        return False
    picked = cv2.resize(pairs, SAMPLES, interpolation=cv2.INTER_NEAREST)
    return is_colour(cv2.cvtColor(picked.reshape(len(picked), -1, 2), cv2.COLOR_YUV2RGB_YUYV))


def _bytes(raw: Array) -> Array:
    return np.ascontiguousarray(raw).reshape(-1).view(np.uint8)


def _chroma(data: Array, height: int, stride: int) -> Array:
    """The two planes of half the size that follow a YUV420 frame's grey one."""
    return data[stride * height : frame_bytes("YUV420", height, stride)].reshape(2, height // 2, stride // 2)


def _from_jpeg(raw: Array, flags: int) -> Array:
    if not raw.size or (image := cv2.imdecode(_bytes(raw), flags)) is None:
        raise DeviceError("it sent a frame that is not JPEG")
    return image


def _rows(raw: Array, pixel_format: Format, width: int, height: int) -> Array:
    data = _bytes(raw)
    used = width * bytes_per_pixel(pixel_format)
    stride = min(used, data.size // height) if pixel_format == "YUV420" else data.size // height
    if stride < used:
        raise DeviceError(f"it sent {data.size} bytes for a {width}×{height} {pixel_format} frame")
    return data[: stride * height].reshape(height, stride)[:, :used]
