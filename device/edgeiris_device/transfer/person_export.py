"""One person's data, for them or for another system. It leaves unencrypted, and the audit log says so."""

import io
import json
import zipfile
from pathlib import Path

import cv2
import numpy as np

from edgeiris.arrays import Image
from edgeiris.errors import EdgeIrisError
from edgeiris.formats import iso
from edgeiris.formats.framing import framed
from edgeiris.formats.names import is_hidden
from edgeiris.recognizer import Recognizer
from edgeiris.storage.audit import AuditLog
from edgeiris.storage.crops import Crops
from edgeiris.storage.database import Database
from edgeiris.storage.people import Person
from edgeiris.system.files import replacing
from edgeiris_device.fleet.logs.search import Filters, search
from edgeiris_device.fleet.logs.sources import ALL
from edgeiris_device.fleet.logs.telling import Teller
from edgeiris_device.transfer import audit_export


def as_archive(database: Database, person: Person) -> bytes:
    """A ZIP file of their details, their records in every log, and their eyes as PNG files and an ISO record."""
    about = {"name": person.name, "id": person.id, **person.details}
    found = search(database, Filters(door=ALL, person=person.id))
    log = "".join(audit_export.lines(Teller(database).each(found), "csv"))
    eyes = _eyes(database, person)
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("person.json", json.dumps(about, indent=1, ensure_ascii=False))
        archive.writestr("audit.csv", log.encode("utf-8-sig"), zipfile.ZIP_DEFLATED)
        if eyes:
            archive.writestr("eyes.iir", iso.write_record(eyes))
        for number, (image, side) in enumerate(eyes, 1):
            archive.writestr(f"{side}-{number}.png", cv2.imencode(".png", image)[1].tobytes())
    AuditLog(database).change("exported", person=person.id)
    return buffer.getvalue()


def as_record(database: Database, person: Person, encoding: str, kind: str) -> bytes:
    return iso.write_record(_released(database, person, kind), encoding, kind)


def save_one_per_image(database: Database, person: Person, folder: Path, encoding: str, kind: str) -> list[Path]:
    """For readers that take no record of several images. Each record says which eye it shows, and so does its name."""
    if folder.exists() and not all(is_hidden(path.name) for path in folder.iterdir()):
        raise EdgeIrisError(f"{folder}: is not empty, and an import would take all of it as theirs; name a new folder")
    eyes = _released(database, person, kind)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    paths = [folder / f"{side}-{number}.iir" for number, (_, side) in enumerate(eyes, 1)]
    for path, eye in zip(paths, eyes, strict=True):
        with replacing(path, 0o600) as file:
            file.write(iso.write_record([eye], encoding, kind))
    return paths


def _released(database: Database, person: Person, kind: str) -> list[tuple[Image, str]]:
    """Their eyes, framed as that kind of record, once the audit log says that they leave."""
    if not (eyes := _eyes(database, person)):
        raise EdgeIrisError(f"{person.name!r} has no eyes enrolled; export the rest of their data to a .zip file")
    if kind != "uncropped":
        with Recognizer("cpu", home=database.path.parent) as recognizer:
            eyes = [(framed(image, recognizer.template(image).eye, kind == "masked"), side) for image, side in eyes]
    AuditLog(database).change("exported", person=person.id)
    return eyes


def _eyes(database: Database, person: Person) -> list[tuple[Image, str]]:
    crops = Crops(database)
    with database.reading():
        stored = [(np.frombuffer(crops.picture(entry), np.uint8), entry.side) for entry in crops.of(person.id)]
    return [(np.asarray(cv2.imdecode(picture, cv2.IMREAD_GRAYSCALE)), side) for picture, side in stored]
