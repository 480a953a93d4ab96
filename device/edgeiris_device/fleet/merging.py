"""Merge two people, on a device that stands alone or at every door of a site."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import product

from edgeiris.errors import EdgeIrisError
from edgeiris.storage.database import Database
from edgeiris.storage.people import People, Person
from edgeiris_device.access.merging import Merger, move_eyes, planned, retire, store_result
from edgeiris_device.access.site import Site
from edgeiris_device.fleet.replication.ledger import Ledger
from edgeiris_device.fleet.replication.mirror import told_apart


def plan_merge(database: Database, goes: Person, stays: Person) -> Merger:
    """It changes nothing, and loads the model only for eyes that no kiosk has compared."""
    if Site(database).fleet_role():
        Ledger(database).require_kiosk()
    merger = planned(database, goes, stays, partial(_same_eye, database))
    if stays.name == told_apart(goes.name, stays.id):
        return replace(merger, result=replace(merger.result, name=goes.name))
    return merger


def merge_people(database: Database, merger: Merger, override: bool = False) -> Person:
    """With `override`, an administrator vouches for eyes that nothing links. Returns the one person who is left."""
    goes, stays = merger.goes, merger.stays
    if merger.unproven and not override:
        raise EdgeIrisError(
            f"nothing shows that {goes.name!r} and {stays.name!r} are one person, as they have no eye in common; "
            "if you know that they are, vouch for it, as with --override"
        )
    people = People(database)
    with database.writing():
        if any(people.listed(person.id) != person for person in (goes, stays)):
            raise EdgeIrisError("one of them was changed meanwhile, so nothing was merged; try again")
        if Site(database).fleet_role():
            kept = _merge_in_site(Ledger(database), merger)
        else:
            move_eyes(database, goes, kept := stays)
            retire(database, goes.id, kept.id)
            store_result(database, merger, goes, kept)
        [merged] = filter(None, [people.listed(kept.id)])
    database.scrub()
    return merged


def _merge_in_site(ledger: Ledger, merger: Merger) -> Person:
    """Every release reads the records that this makes: an erasure, an edit, enrolments, and perhaps a revocation."""
    database, reconciler = ledger.database, ledger.reconciler
    ledger.require_kiosk()
    gone, kept = merger.goes, merger.stays
    # Two kiosks that merged one pair in opposite directions would erase both, so they all keep the lower id.
    if gone.id < kept.id and sum(device.role == "kiosk" for device in ledger.member.roster.devices.values()) > 1:
        gone, kept = kept, gone
    reconciler.record({gone.id, kept.id})
    move_eyes(database, gone, kept)
    reconciler.record_merge(gone.id, kept.id)
    store_result(database, merger, gone, kept)
    reconciler.record({kept.id})
    return kept


def _same_eye(database: Database, ours: Sequence[bytes], theirs: Sequence[bytes]) -> bool:
    from edgeiris.gallery.cache import Cache
    from edgeiris.matching.calibration import COMPARE_THRESHOLD
    from edgeiris.recognizer import Recognizer

    with Recognizer("cpu", home=database.path.parent) as recognizer:
        templates = (filter(None, Cache(database, recognizer).make(own)) for own in (ours, theirs))
        return any(recognizer.compare(*pair) >= COMPARE_THRESHOLD for pair in product(*templates))
