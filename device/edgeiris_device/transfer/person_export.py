"""One person's data, for them or for another system. It leaves unencrypted, and the audit log says so."""

import io
import json
import zipfile

import cv2
import numpy as np

from edgeiris.arrays import Image
from edgeiris.errors import EdgeIrisError
from edgeiris.formats import iso
from edgeiris.formats.framing import framed
from edgeiris.recognizer import Recognizer
from edgeiris.storage.audit import AuditLog
from edgeiris.storage.crops import Crops
from edgeiris.storage.database import Database
from edgeiris.storage.people import Person
from edgeiris_device.transfer import audit_export


def as_archive(database: Database, person: Person) -> bytes:
    """A ZIP file of their details, their audit records, and their eyes as PNG files and as one ISO record."""
    about = {"name": person.name, "id": person.id, **person.details}
    log = "".join(audit_export.lines(audit_export.search(database, person=person.id), "csv"))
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
    if not (eyes := _eyes(database, person)):
        raise EdgeIrisError(f"{person.name!r} has no eyes enrolled; export the rest of their data to a .zip file")
    if kind != "uncropped":
        with Recognizer("cpu", home=database.path.parent) as recognizer:
            eyes = [(framed(image, recognizer.template(image).eye, kind == "masked"), side) for image, side in eyes]
    AuditLog(database).change("exported", person=person.id)
    return iso.write_record(eyes, encoding, kind)


def _eyes(database: Database, person: Person) -> list[tuple[Image, str]]:
    crops = Crops(database)
    with database.reading():
        stored = [(np.frombuffer(crops.picture(entry), np.uint8), entry.side) for entry in crops.of(person.id)]
    return [(np.asarray(cv2.imdecode(picture, cv2.IMREAD_GRAYSCALE)), side) for picture, side in stored]
