"""Whatever can be derived again from its crop, is."""

import pytest

from edgeiris import Gallery
from edgeiris.storage.crops import Crops
from edgeiris.storage.people import People
from tests.library.storage.raw import raw


@pytest.fixture
def enrolled(gallery, picture):
    for name, eye in (("ann", 100), ("bob", 101)):
        gallery.enroll(name, picture(eye, 0), "left")
    return gallery


@pytest.mark.parametrize("table", ["codes", "strips"])
@pytest.mark.parametrize("sealed", ["x''", "substr(sealed, 2)", "CAST(sealed AS TEXT) || 'x'", None])
def test_a_damaged_or_missing_template_is_derived_and_stored_again(enrolled, home, recognizer, picture, table, sealed):
    harm = f"UPDATE {table} SET sealed = {sealed}" if sealed else f"DELETE FROM {table}"
    raw(home, f"{harm} WHERE crop = 1")
    with Gallery(home, recognizer) as again:
        assert again.identify(picture(100, 1)).person == "ann"
        [entry] = Crops(again.database).of(People(again.database).named("ann").id)
        stored = again.templates.cache.stored
        assert stored.strip(entry) and not stored.lacking([entry])


def test_a_damaged_crop_costs_only_that_eye(enrolled, home, recognizer, picture):
    raw(home, "UPDATE crops SET sealed = x'00' WHERE id = 1")
    raw(home, "DELETE FROM codes")
    with Gallery(home, recognizer) as again:
        assert again.identify(picture(101, 1)).person == "bob"
        assert again.unreadable_eyes() == [("ann", "left")]
        again.enroll("cat", picture(102, 0), "left")
        again.remove("ann")
        assert not again.unreadable_eyes()


@pytest.mark.parametrize(("offset", "bit"), [(0, 2), (0, 64), (1, 1)], ids=["lower", "higher", "person"])
def test_a_flipped_bit_in_the_index_of_crops_loses_nobody(enrolled, home, recognizer, picture, offset, bit):
    bob = People(enrolled.database).named("bob").id
    enrolled.close()
    content = bytearray((home / "gallery.db").read_bytes())
    content[content.index(b"\x02" + bob.encode() + b"left\x02") + offset] ^= bit
    (home / "gallery.db").write_bytes(content)
    with Gallery(home, recognizer) as again:
        again.enroll("cat", picture(102, 0), "left")
        assert [again.identify(picture(eye, 1)).person for eye in (100, 101, 102)] == ["ann", "bob", "cat"]


def test_a_lowered_number_in_the_index_of_crops_hides_none_before_it(enrolled, home, recognizer, picture):
    bob = People(enrolled.database).named("bob").id
    enrolled.enroll("cat", picture(102, 0), "left")
    enrolled.close()
    content = bytearray((home / "gallery.db").read_bytes())
    content[content.index(b"\x02" + bob.encode() + b"left\x02")] = 0
    (home / "gallery.db").write_bytes(content)
    with Gallery(home, recognizer) as again:
        assert [again.identify(picture(eye, 1)).person for eye in (100, 101, 102)] == ["ann", "bob", "cat"]
