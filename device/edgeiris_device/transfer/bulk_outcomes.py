"""What became of each row of a list, or would."""

from collections.abc import Iterator
from dataclasses import dataclass

from edgeiris_device.transfer.bulk_plan import GIVE_BACK, Step

STATUSES = ("added", "enrolled", "updated", "suspended", "unchanged", "pending", "failed")


@dataclass(frozen=True)
class Outcome:
    row: str  # empty for somebody who has left the list
    person: str  # as the gallery calls them
    status: str  # one of STATUSES
    added: int  # images
    message: str


def planned(step: Step) -> Iterator[Outcome]:
    """One for each row."""
    notes = [*step.notes(), *step.withheld.values(), *[GIVE_BACK] * bool(step.withheld)]
    if not step.items:
        yield Outcome("", step.name, step.status, 0, "; ".join(notes))
    for item in step.items:
        if step.error:
            yield Outcome(item.place, item.name, step.status, 0, str(item.error or step.error))
        else:
            yield Outcome(item.place, step.name, step.status, 0, "; ".join(notes))
