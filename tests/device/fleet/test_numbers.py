"""The employee number, and people who have no eyes yet, in a fleet."""

import json

import pytest

from edgeiris import GalleryError
from edgeiris.storage.indexes import index_names_and_numbers
from edgeiris_device.fleet.trust import envelope
from tests.device.fleet.paired import make_site

FIELDS_OF_0_2_0 = {"name", "groups", "valid_from", "valid_until", "card", "consent"}


def numbers(device):
    return {person.name: person.details.get("number") for person in device.people.all()}


def test_a_number_is_given_changed_and_cleared_everywhere_in_records_that_0_2_0_reads(tmp_path):
    kiosk, door = make_site(tmp_path).all
    kiosk.enrol("Ann")
    kiosk.people.add("Bo")
    kiosk.site.set_access("Bo", {"number": " e-7"})
    for number in (None, "0012", "13", None):
        if number or numbers(kiosk)["Ann"]:
            kiosk.site.set_access("Ann", {"number": number})
        kiosk.stick_to(door)
        assert numbers(door) == numbers(kiosk) == {"Ann": number, "Bo": "E-7"}
    assert [person.name for person in door.people.with_number("e-7")] == ["Bo"]
    for content in (envelope.content_of(kiosk.ledger.member, wire) for wire in kiosk.records()):
        change = json.loads(content[4 : 4 + int.from_bytes(content[:4], "big")])
        assert change["subject"] == "site" or change.get("fields", {}).keys() <= FIELDS_OF_0_2_0


def test_a_number_belongs_to_one_person_whatever_its_leading_zeros(tmp_path):
    (kiosk,) = make_site(tmp_path, doors=0).all
    kiosk.enrol("Ann", number="0012")
    with pytest.raises(GalleryError, match="12 belongs to 'Ann'"):
        kiosk.enrol("Bo", number="12")


def test_a_number_that_an_earlier_import_kept_on_one_kiosk_reaches_the_site(tmp_path):
    kiosk, door = make_site(tmp_path).all
    kiosk.enrol("Ann", employee_number="7")
    kiosk.stick_to(door)
    index_names_and_numbers(kiosk.database.sql, kiosk.database.vault)
    kiosk.stick_to(door)
    assert [person.details for person in door.people.with_number("7")] == [{"number": "7"}]
