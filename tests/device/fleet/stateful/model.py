"""What operators did, and whom a device must therefore refuse. It knows nothing of records, merges or backups.

An act holds on every device that has heard of it, until somebody who had heard of it too sets the same thing again.
"""

from dataclasses import dataclass, field
from itertools import count

_numbers = count()


@dataclass(eq=False)
class Act:
    what: str  # enrolled, erased, eye erased, suspended, last day, groups or lockdown
    person: str | None
    value: object
    author: str | None  # the kiosk's identity; None where no distrust can undo it
    saw: frozenset["Act"] = field(repr=False, default=frozenset())  # all that its device may have heard of
    knew: frozenset["Act"] = field(repr=False, default=frozenset())  # and all that it surely had
    local: bool = False  # it never leaves its device
    number: int = field(default_factory=lambda: next(_numbers))

    def shuts_out(self, enrolment):
        """Whether it refuses that image at any door and any time."""
        if self.what == "eye erased":
            return self.value == enrolment.value and enrolment in self.knew
        return self.what == "erased" or (self.what in ("suspended", "lockdown") and bool(self.value))


@dataclass
class Knowledge:
    """A device's. After a crash, it may or may not have what it was taking in."""

    sure: frozenset[Act] = frozenset()
    maybe: frozenset[Act] = frozenset()
    unsent: frozenset[Act] = frozenset()
    erased_names: frozenset[str] = frozenset()
    restored: bool = False

    def __or__(self, other):
        names = self.erased_names | other.erased_names
        return Knowledge(self.sure | other.sure, self.maybe | other.maybe, self.unsent | other.unsent, names)

    def shared(self):
        return Knowledge(*(frozenset(act for act in acts if not act.local) for acts in (self.sure, self.maybe)))


class World:
    def __init__(self):
        self.acts = []
        self.honoured = {}  # for each distrusted identity, those of its acts that still give access

    def is_void(self, act, distrusted):
        return act.author in distrusted and act not in self.honoured[act.author]

    def holding(self, knowledge, distrusted, person):
        """The acts about one person, or about the whole device, that nothing has replaced."""
        later = [act for act in self.acts if act.person == person and not self.is_void(act, distrusted)]
        return [
            act for act in knowledge.sure if act.person == person and not any(replaces(other, act) for other in later)
        ]


def replaces(later, act):
    if later.what != act.what or act.what in ("enrolled", "erased", "eye erased"):
        return False
    if isinstance(act.value, Act) and not later.local:  # a suspension that follows from that erasure
        return act.value in later.saw
    return later.local == act.local and act in later.saw
