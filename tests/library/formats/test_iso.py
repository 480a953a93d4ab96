import io
import struct

import numpy as np
import PIL.Image
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeiris import EnrolmentRefused, UnusableImage, read_image
from edgeiris.formats import iso
from edgeiris.formats.framing import framed
from edgeiris.formats.images import images_in, parts_of

PIXELS = np.arange(24 * 32).reshape(24, 32).astype(np.uint8)


def foreign_record(content, form=2, eye=2, properties=0, depth=8, qualities=2):
    """Laid out field by field from the standard, without the writer under test."""
    body = struct.pack(">H5BH", 2027, 1, 4, 12, 0, 0, 0) + struct.pack(">BHH", 1, 7, 9)
    body += bytes([qualities]) + b"\x50\0\1\0\2" * qualities
    body += struct.pack(">H4BHHB3H6HI", 1, eye, 1, form, properties, 32, 24, depth, *range(9), len(content)) + content
    body = struct.pack(">I", 4 + len(body)) + body
    return b"IIR\x00020\x00" + struct.pack(">IHBB", 16 + len(body), 1, 0, 1) + body


def encoded(form):
    PIL.Image.fromarray(PIXELS).save(buffer := io.BytesIO(), form)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "record",
    [
        foreign_record(PIXELS.tobytes()),
        foreign_record(PIXELS.tobytes(), qualities=0) + b"\0\0",
        foreign_record((PIXELS.astype(np.uint16) * 257).astype(">u2").tobytes(), depth=16),
        foreign_record(PIXELS[:, ::-1].tobytes(), properties=0b0110),
        foreign_record(PIXELS[::-1].tobytes(), properties=0b1001),
        foreign_record(encoded("PNG"), form=14),
        foreign_record(encoded("JPEG2000"), form=10),
    ],
    ids=["raw", "padded", "deep", "mirrored", "upside down", "png", "jpeg2000"],
)
def test_another_writers_record_reads_upright(tmp_path, record):
    (path := tmp_path / "eye").write_bytes(record)
    assert np.array_equal(read_image(path), PIXELS)
    assert parts_of(path) == [(str(path), "left")]


@pytest.mark.parametrize("encoding", iso.ENCODINGS)
def test_each_image_of_a_record_has_an_address(tmp_path, encoding):
    (path := tmp_path / "eyes.iir").write_bytes(iso.write_record([(PIXELS, "right"), (~PIXELS, "left")], encoding))
    assert path.read_bytes()[16 + 21] == 1  # the right eye
    assert parts_of(path) == [(f"{path}#1", "right"), (f"{path}#2", "left")]
    assert np.array_equal([read_image(part) for part in images_in(tmp_path)], [PIXELS, ~PIXELS])
    for name, words in ((path, "holds 2 images"), (f"{path}#3", "no image number 3")):
        with pytest.raises(UnusableImage, match=words):
            read_image(name)


def test_enrolment_takes_only_the_named_eye_of_a_record(tmp_path, gallery, picture):
    (both := tmp_path / "both").write_bytes(iso.write_record([(picture(1, 0), "left"), (picture(2, 0), "right")]))
    assert gallery.enroll("ann", [both], "right").added == 1
    assert gallery.identify(picture(2, 1)).eye == "right" and not gallery.identify(picture(1, 1))
    with pytest.raises(EnrolmentRefused) as refusal:
        gallery.enroll("bo", [f"{both}#1"], "right")
    assert refusal.value.reason == "other_eye"


@pytest.mark.parametrize("masked", [False, True])
def test_cropped_and_masked_images_still_match(recognizer, picture, template, masked):
    image = framed(picture(1, 0), template(1, 0).eye, masked)
    assert np.allclose(image.shape, np.array([2.4, 3.2]) * template(1, 0).eye.iris.radius, atol=3)
    assert not masked or (image[0, 0], image[len(image) // 2, 0]) == (128, 200)
    assert recognizer.compare(recognizer.live_template(image), template(1, 1)) > 10


@settings(max_examples=1500)
@given(
    encoding=st.sampled_from(list(iso.ENCODINGS)),
    edits=st.lists(st.tuples(st.integers(0, 90) | st.integers(0, 1700), st.binary(min_size=1, max_size=4)), max_size=4),
    end=st.none() | st.integers(1, 1700),
)
@pytest.mark.slow
def test_fuzz_a_damaged_record_gives_an_image_or_a_reason(tmp_path_factory, encoding, edits, end):
    record = bytearray(iso.write_record([(PIXELS, "left"), (PIXELS, "right")], encoding))
    for at, content in edits:
        record[at : at + len(content)] = content
    (path := tmp_path_factory.getbasetemp() / "fuzzed").write_bytes(record[:end])
    for part, _ in parts_of(path):
        try:
            image = read_image(part)
        except UnusableImage as error:
            assert error.reason in ("unreadable", "too_large")
        else:
            assert (image.ndim, image.dtype) == (2, np.uint8)
