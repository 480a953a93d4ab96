"""Read an image file, however it was saved, as 8-bit grey. A colour photo is refused."""

import io
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
import PIL.Image
import PIL.ImageFile
import PIL.ImageOps

from edgeiris.arrays import Array, Image
from edgeiris.errors import UnusableImage
from edgeiris.formats import iso
from edgeiris.formats.colour import refuse_colour, to_grey
from edgeiris.formats.names import is_hidden, natural_order
from edgeiris.pipeline.faces import Side

_RECORD_SUFFIXES = frozenset({".iir", ".iso"})
SUFFIXES = _RECORD_SUFFIXES | {".png", ".jpg", ".jpeg", ".jp2", ".bmp", ".tif", ".tiff", ".pgm", ".ppm", ".pnm"}
MAX_PIXELS = 25_000_000
_LONGEST_SIDE = 16_384  # pixels
_LARGEST_FILE = 256 << 20  # bytes
_FORMATS = ("PNG", "JPEG", "BMP", "PPM", "TIFF", "JPEG2000")
_EITHER_ORDER = np.array([[0.2, 0.6, 0.2, 0.0]])  # the channels' shares of grey, alike for RGB and BGR
_TOO_LARGE = (
    f"the image has over {MAX_PIXELS // 10**6} million pixels, or a side of over {_LONGEST_SIDE:,}; crop it to the eye"
)


Source = Image | str | os.PathLike[str] | bytes  # a picture, a file's path, or a file's content


def read_image(path: str | os.PathLike[str] | bytes) -> Image:
    """The upright picture in an image file or an ISO/IEC 19794-6 record, as 2-D uint8. Raises `UnusableImage`.

    `FILE#2` is the second image of a record that holds several. Bytes are the file's content.
    """
    refuse_colour(pixels := read_pixels(path))
    return to_grey(pixels)


def read_pixels(path: str | os.PathLike[str] | bytes) -> Array:
    """As `read_image`, but a picture that was saved in colour comes as RGB, whatever it shows."""
    with _opened(path) as (file, parts):
        if not parts:
            return _decode(file)
        if len(parts) > 1:
            name = "FILE" if isinstance(path, bytes) else path
            raise UnusableImage("ambiguous", f"the record holds {len(parts)} images; name one, as in {name}#1")
        (part,) = parts.values()
        _check_size(part.width, part.height)
        file.seek(part.start)
        content = file.read(part.size)
        pixels = to_eight_bits(part.raw(content)) if part.encoding == "raw" else _decode(io.BytesIO(content))
        return part.upright(pixels)


def parts_of(path: str | os.PathLike[str], eye: str | None = None) -> list[tuple[str, Side | None]]:
    """What to give `read_image` for each picture in a file, and which eye the file's content says that it shows.

    Of a record that holds both eyes, `eye` picks one.
    """
    name = os.fspath(path)
    with suppress(UnusableImage), _opened(path) as (_, parts):  # reading it will say what is wrong
        if parts:
            named = [(f"{name}#{number}" if len(parts) > 1 else name, part.side) for number, part in parts.items()]
            return [own for own in named if not eye or own[1] in (None, eye)] or named
    return [(name, None)]


@contextmanager
def _opened(path: str | os.PathLike[str] | bytes) -> Iterator[tuple[BinaryIO, dict[int, iso.Part]]]:
    """The file and, if it is a record, those of its images that the path names."""
    whole = isinstance(path, bytes) or os.path.lexists(path)
    numbered = None if whole else re.fullmatch(r"(.+)#(\d{1,5})", str(path))
    try:
        with _open(numbered[1] if numbered else path) as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Pillow warns of large images and odd metadata; neither is ours to print
            if not (start := file.peek(len(iso.MAGIC))):
                raise UnusableImage("empty", "the file is empty")
            if (len(path) if isinstance(path, bytes) else os.fstat(file.fileno()).st_size) > _LARGEST_FILE:
                raise UnusableImage("too_large", f"the file is over {_LARGEST_FILE >> 20} MiB")
            parts = dict(enumerate(iso.read_parts(file), 1)) if start.startswith(iso.MAGIC) else {}
            if numbered and not (parts := {at: part for at, part in parts.items() if at == int(numbered[2])}):
                raise UnusableImage("unreadable", f"the file holds no image number {numbered[2]}")
            yield file, parts
    except PIL.Image.DecompressionBombError:
        raise UnusableImage("too_large", _TOO_LARGE) from None
    except PIL.UnidentifiedImageError:
        kinds = "PNG, JPEG, JPEG 2000, BMP, TIFF or PGM image, nor an ISO/IEC 19794-6 record"
        raise UnusableImage("unreadable", f"the file is not a whole {kinds}") from None
    except (OSError, ValueError, SyntaxError, EOFError, OverflowError, MemoryError) as error:
        if isinstance(error, OSError) and error.strerror:
            raise UnusableImage("unreadable", f"the file cannot be read: {error.strerror}") from None
        raise UnusableImage("unreadable", f"the image is cut short or damaged: {error}") from None


def _open(path: str | os.PathLike[str] | bytes) -> io.BufferedReader:
    return io.BufferedReader(io.BytesIO(path) if isinstance(path, bytes) else io.FileIO(path))


def _decode(file: BinaryIO) -> Array:
    with PIL.Image.open(file, formats=_FORMATS) as picture:
        _check_size(picture.width, picture.height)
        if picture.mode in ("RGB", "RGBA") and picture.format != "BMP" and _has_deep_samples(picture):
            picture.load()  # refuses a cut file, which OpenCV would report on stderr
            file.seek(0)
            return to_eight_bits(_decode_deep(file.read()))
        PIL.ImageOps.exif_transpose(picture, in_place=True)
        if picture.mode.startswith(("I", "F")):
            return to_eight_bits(np.array(picture))
        mode = "L" if PIL.Image.getmodebase(picture.mode) == "L" else "RGB"
        return np.array(picture if picture.mode == mode else picture.convert(mode))


def images_in(folder: Path, pattern: str = "*") -> list[Path]:
    """The images in a folder, in name order, without hidden ones."""
    paths = (path for path in folder.glob(pattern) if path.suffix.lower() in SUFFIXES and not path.is_dir())
    shown = (path for path in paths if not any(map(is_hidden, path.relative_to(folder).parts)))
    return [
        Path(part)
        for path in sorted(shown, key=natural_order)
        for part, _ in (parts_of(path) if path.suffix.lower() in _RECORD_SUFFIXES else [(path, None)])
    ]


def as_image(pixels: object) -> Image:
    """A caller's file, read; or their array, checked and made what `read_image` returns."""
    if isinstance(pixels, str | os.PathLike | bytes):
        return read_image(pixels)
    if isinstance(pixels, bytearray | memoryview):
        return read_image(bytes(pixels))
    if not isinstance(pixels, np.ndarray) or not is_one_picture(pixels) or pixels.dtype != np.uint8:
        given = f"{pixels.dtype} of shape {pixels.shape}" if isinstance(pixels, np.ndarray) else type(pixels).__name__
        kinds = "a path, a file's bytes or a 2-D uint8 array, or one with 3 or 4 channels"
        raise UnusableImage("unreadable", f"expected {kinds}, not {given}")
    if not pixels.size:
        raise UnusableImage("empty", "the image has no pixels")
    _check_size(pixels.shape[1], pixels.shape[0])
    refuse_colour(pixels := np.ascontiguousarray(pixels))
    return pixels if pixels.ndim == 2 else cv2.transform(pixels, _EITHER_ORDER[:, : pixels.shape[2]])


def is_one_picture(pixels: Array) -> bool:
    """Whether the array is shaped as a grey or a colour picture, and not as a stack of grey ones."""
    return pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] in (3, 4))


def to_eight_bits(pixels: Array) -> Image:
    """Scale deep samples by the bits that they really use, since sensors put 10 or 12 bits inside 16."""
    if pixels.dtype == np.uint8:
        return pixels
    samples = pixels if pixels.dtype == np.uint16 else np.nan_to_num(pixels.astype(np.float32), posinf=0).clip(0)
    sparse = samples.ravel()[::7]
    below = len(sparse) - 1 - len(sparse) // 10_000  # a few hot pixels must not decide the depth
    top = float(np.partition(sparse, below)[below])
    full = 1.0 if top <= 1 and pixels.dtype.kind == "f" else 2 ** max(8, int(top).bit_length()) - 1
    return cv2.convertScaleAbs(samples, alpha=255 / full)


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS or max(width, height) > _LONGEST_SIDE:
        raise UnusableImage("too_large", _TOO_LARGE)


def _has_deep_samples(picture: PIL.ImageFile.ImageFile) -> bool:
    layout = picture.tile[0].args
    return isinstance(layout, tuple) and layout[-1] > 255 if picture.format == "PPM" else ";16" in str(layout)


def _decode_deep(data: bytes) -> Array:
    """Pillow keeps only the high byte of 16-bit colour, which is nearly black when 10 bits are used."""
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    if pixels is None:
        raise ValueError("its 16-bit colour cannot be decoded")
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)
