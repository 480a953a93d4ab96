"""What earlier releases stored still opens, whole. The files in stored/ hold drawn eyes, and are never made again."""

import sqlite3
import zipfile
from pathlib import Path

from edgeiris import Gallery
from edgeiris.gallery.database import FORMAT
from edgeiris.gallery.people import People

STORED = Path(__file__).parent / "stored"


def test_gallery_format_1(home, recognizer, picture):
    zipfile.ZipFile(STORED / "gallery-format-1.zip").extractall(home)
    for _ in range(2):
        with Gallery(home, recognizer) as gallery:
            assert {person.name: person.details for person in gallery.people()} == {
                "Zoë": {"groups": ["staff"], "card": "26:1:2"},
                "bob": {"suspended": True},
            }
            assert [person.name for person in People(gallery.database).with_card("26:1:2")] == ["Zoë"]
            assert gallery.identify(picture(1, 1)).person == "Zoë" and not gallery.identify(picture(3, 1))
            assert gallery.database.setting("rules")["timezone"] == "Europe/Oslo"
            assert gallery.audit.verify() == 7
    assert sqlite3.connect(home / "gallery.db").execute("PRAGMA user_version").fetchone() == (FORMAT,)
