"""What kiosks that were out of touch have left for an operator to settle."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from edgeiris.storage.database import Database
from edgeiris.storage.fleet.changes import Changes
from edgeiris.storage.fleet.namesakes import Namesakes
from edgeiris.storage.fleet.origins import Origins
from edgeiris.storage.fleet.schema import SITE
from edgeiris.storage.people import HELD, People
from edgeiris.storage.settings import Setting
from edgeiris.storage.twins import Twins
from edgeiris.system.parallel import Progress
from edgeiris_device.access.site import BY_HAND
from edgeiris_device.fleet.replication.ledger import Ledger

if TYPE_CHECKING:
    from edgeiris.gallery.twins import TwinFinder

_SEARCHED = Setting[int]("twins-searched", 0)  # the last crop that was looked for under another name
_AT_ONCE = 64  # eyes


@dataclass(frozen=True)
class Conflict:
    kind: str  # same_eye, same_name, suspended_here or distrusted
    people: list[str]  # names
    text: str


def search_for_twins(database: Database, finder: Callable[[], "TwinFinder"], progress: Progress | None = None) -> None:
    """Among the eyes that came since the last search."""
    eyes = Origins(database).first_crops_after(database.setting(_SEARCHED))
    for start in range(0, len(eyes), _AT_ONCE):
        finder().search(batch := eyes[start : start + _AT_ONCE])
        database.set_setting(_SEARCHED, batch[-1].crop)
        if progress:
            progress(start + len(batch), len(eyes))


def conflicts(ledger: Ledger) -> Iterator[Conflict]:
    database = ledger.database
    people = {person.id: person for person in People(database).all()}
    names = {key: person.name for key, person in people.items()} | {SITE: "the site"}
    for pair in Twins(database).pairs():
        one, other = names[pair.person_id], names[pair.other_id]
        text = f"the {pair.side} eye of {one!r} is the {pair.other_side} eye of {other!r}"
        yield Conflict("same_eye", [one, other], f"{text}; on a kiosk, erase one name, and then resume the other")
    for name in map(names.__getitem__, Namesakes(database).ids()):
        yield Conflict("same_name", [name], f"{name!r} has a namesake; on a kiosk, rename or erase one of them")
    for person in people.values():
        if causes := person.details.get(HELD):
            why = "" if BY_HAND in causes else ", as their eye was erased under another name"
            text = f"{person.name!r} is suspended on this device alone{why}; edgeiris access --resume here ends that"
            yield Conflict("suspended_here", [person.name], text)
    roster = ledger.member.roster
    sent = (record for author in roster.distrusted for record in Changes(database).by(author))
    for subject in sorted({record.subject for record in sent if record.id not in roster.honoured} & names.keys()):
        if (state := ledger.reconciler.state(subject)).unsettled or state.unshared_revocations:
            text = f"what a distrusted kiosk took from {names[subject]!r} holds here, and no other kiosk knows of it"
            yield Conflict("distrusted", [names[subject]], f"{text}; fleet export here, and fleet import on a kiosk")
