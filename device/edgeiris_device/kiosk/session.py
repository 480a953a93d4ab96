"""One guided enrolment: both eyes at once, or the left and then the right, and then a test.

Nothing is stored until the operator has seen the eyes that were taken, and confirms them.
"""

import logging
import time
from dataclasses import dataclass, field
from typing import Any, Literal

from edgeiris.arrays import Image
from edgeiris.errors import EdgeIrisError, EnrolmentRefused, GalleryError
from edgeiris.gallery.enrolment import SAME_EYE, Candidate, candidates_of
from edgeiris.gallery.gallery import Gallery
from edgeiris.gallery.shots import Picture, Shot, shot_of
from edgeiris.pipeline.advice import Advice, merit
from edgeiris.pipeline.faces import SIDES
from edgeiris.pipeline.orientation import uprightness, upside_down
from edgeiris.pipeline.template import Face
from edgeiris.recognizer import Reading
from edgeiris.storage.people import NUMBER, People, canonical
from edgeiris_device.access.enrolling import enrol
from edgeiris_device.access.proof import check_proof, proving_eyes
from edgeiris_device.access.rules import Access
from edgeiris_device.access.site import Site
from edgeiris_device.decision.view import View
from edgeiris_device.hardware.cameras.picture import UPSIDE_DOWN

Stage = Literal["left", "right", "both", "test", "confirm", "done", "failed"]
WANTED, _KEPT = 6, 3  # frames that are captured, and the best of them that are stored
_NEXT: dict[Stage, Stage] = {"left": "right", "right": "test", "both": "test"}
_OBSTACLES = (Advice.LOOK, Advice.COLOUR, Advice.SPOOF, Advice.REFLECTION, Advice.OTHER_EYE, Advice.ONE_AT_A_TIME)
_SPACING = 0.2  # seconds between captures, so that they differ
_BREAK_SECONDS = 1.0  # before the test, so that it is not of the same instant
_PATIENCE_SECONDS = 8.0  # of advice that is not followed: some eyes open no wider, and some cameras come no closer
_TEST_TRIES = 25
_log = logging.getLogger(__name__)


@dataclass
class _Progress:
    """Of one stage."""

    began: float | None = None  # when its eye was first seen
    tried: float = float("-inf")
    tries: int = 0
    shots: list[Shot] = field(default_factory=list)


class Session:
    """`details`, `override` and `replacing` are as for `enrol`. `frames` is the door's tries per attempt."""

    def __init__(
        self,
        gallery: Gallery,
        name: str,
        details: dict[str, Any],
        existing: bool,
        frames: int,
        override: bool = False,
        replacing: str | None = None,
    ) -> None:
        self.gallery = gallery
        self.name = canonical(name)
        self._details = details
        self._frames = frames
        self._override = override
        self._replacing = replacing
        self._known = People(gallery.database).named(self.name) if existing else None
        self._check()
        check_proof(gallery, self.name, SIDES, override)
        self.stage: Stage = "left"
        self.advice = Advice.LOOK
        self.problem: str | None = None
        self.person: str | None = None  # the id, once stored
        self.eyes: list[str] = []  # that were stored
        self.score: float | None = None
        self.seen: View | None = None
        self._candidates: list[Candidate] = []
        self._skipped = False
        self._now = _Progress()

    @property
    def active(self) -> bool:
        return self.stage not in ("done", "failed")

    @property
    def captured(self) -> int:
        return len(self._now.shots)

    @property
    def may_skip(self) -> bool:
        """Not the only eye that is left, nor the only one that could show that this is the known person."""
        if self._replacing:
            return self.stage in _NEXT and self._replacing != ("right" if self.stage == "right" else "left")
        others = [candidate.eye for candidate in self._candidates] if self.stage == "right" else ["right"]
        enrolled = self._known.eyes if self._known and not self._override else {}
        return self.stage in _NEXT and any(eye in (enrolled or SIDES) for eye in others)

    @property
    def to_test(self) -> list[str]:
        """The eyes of which the test takes any one."""
        return [own.eye for own in self._candidates] if self.stage == "test" else []

    def taken(self) -> list[tuple[str, Image, bool]]:
        """Each eye that would be stored, its best picture, and whether it matched an enrolled eye."""
        enrolled = {own.side for own in self.gallery.templates.of_person(self._known.id)[0]} if self._known else ()
        return [
            (own.eye, own.crops[min(own.templates)], own.eye in enrolled and own.eye != self._replacing)
            for own in self._candidates
        ]

    def see(self, view: View, camera_upside_down: bool = False) -> None:
        if view.image is None or self.stage == "confirm":
            return
        if camera_upside_down:  # unless it has just been turned over, in which case these eyes soon clear the fault
            if upside_down([uprightness(view.image, own.eye) for own in view.face if not own.quality.flaw]):
                raise EdgeIrisError(UPSIDE_DOWN)
            self.seen, self.advice = view, Advice.LOOK
            return
        if self.stage in ("left", "right") and not self._skipped and any(template.side for template in view.face):
            self._candidates = []  # a lone eye was taken for the left on trust; now position says which is which
            self._move_to("both")
        self.seen, self.advice = view, self._obstacle(view) or view.advice
        if self.advice in _OBSTACLES or not view.face:
            return
        now = self._now
        now.began = view.time if now.began is None else now.began
        waited = view.time - now.began
        ready = self.advice is Advice.GOOD or waited > _PATIENCE_SECONDS
        if ready and view.time - now.tried >= _SPACING and (self.stage != "test" or waited >= _BREAK_SECONDS):
            now.tried, now.tries = view.time, now.tries + 1
            if self.stage == "test":
                self._test(view.face)
            else:
                self._capture(Reading(view.image, view.faces))

    def skip(self) -> None:
        """Go on without the eye that is being asked for. Of both, that is the left."""
        if not self.may_skip:
            needed = f"an enrolled eye, to show that this is {self.name!r}" if self._known else "at least one eye"
            needed = f"the {self._replacing} eye" if self._replacing else needed
            raise EdgeIrisError(f"nothing can be skipped now; the enrolment needs {needed}")
        self._skipped = True
        self._move_to("test" if self.stage == "right" else "right")

    def confirm(self) -> None:
        """Store what `taken` shows."""
        with self.gallery.database.writing():
            self._check()
            stored = enrol(self.gallery, self.name, self._candidates, self._details, self._override, self._replacing)
            person = People(self.gallery.database).named(self.name)
        if self._replacing:
            try:
                self.gallery.database.scrub()
            except GalleryError as error:  # the new eye is stored all the same
                _log.warning("%s", error)
        self.person = person.id
        self.eyes = [candidate.eye for candidate in stored if candidate.templates]
        self._move_to("done")

    def fail(self, problem: str) -> None:
        self.problem = problem
        self._move_to("failed")

    def _check(self) -> None:
        site, people = Site(self.gallery.database), People(self.gallery.database)
        if site.fleet_role() == "door":
            raise EdgeIrisError("this door follows the site's kiosks; enrol people on one")
        holder = people.find(self.name)
        if not self._known and (other := holder or next(iter(people.alike(self.name)), None)):
            waiting = "" if other.eyes else "if that is who this is, pick them among those who are waiting; if not, "
            raise EdgeIrisError(f"somebody is called {other.name!r} already; {waiting}add something to tell them apart")
        if self._known and (not holder or holder.id != self._known.id):
            raise EdgeIrisError(f"{self.name!r} was renamed or erased meanwhile, so nothing was stored")
        if self._replacing and not (holder and self._replacing in holder.eyes):
            raise EdgeIrisError(f"{self.name!r} has no {self._replacing} eye enrolled to replace")
        details = site.checked(self.name, self._details)
        if details.get(NUMBER):
            people.free_number(details[NUMBER], holder)
        if (end := Access.of(details).span(site.zone())[1]) and end.timestamp() <= time.time():
            passed = site.describe("valid_until", details["valid_until"])
            raise EdgeIrisError(f"{passed}, which has passed, so no door would let them in; correct it")

    def _obstacle(self, view: View) -> Advice | None:
        """What keeps a frame from being captured, however long the person has waited."""
        if view.in_colour and view.face:
            return Advice.COLOUR
        if view.shows_print():
            return Advice.SPOOF
        sides = {template.side for template in view.face}
        if self.stage == "both" and sides == {None}:
            return Advice.LOOK
        if self.stage == "right" and (sides == {"left"} or self._similarity(view.face) >= SAME_EYE):
            return Advice.OTHER_EYE
        return None

    def _similarity(self, face: Face) -> float:
        captured = [template for candidate in self._candidates for template in candidate.templates.values()]
        return max((self.gallery.recognizer.compare(probe, own) for probe in face for own in captured), default=0.0)

    def _capture(self, reading: Reading) -> None:
        picture = Picture(reading.image, self.stage if self.stage in ("left", "right") else None)
        shots = self._now.shots
        shots.append(shot_of(picture, reading))
        if len(shots) < WANTED:
            return
        best = sorted(shots, key=lambda shot: -sum(map(merit, shot.templates.values())))[:_KEPT]
        shots.clear()
        patient = self._now.tries < 4 * WANTED
        try:
            candidates = candidates_of([picture] * _KEPT, best, self.gallery.recognizer.compare_all)
            found = self.gallery.validate(self.name, candidates, self._replacing)
        except EnrolmentRefused as refusal:
            if refusal.reason in ("duplicate", "upside_down") or not patient:
                raise
            return
        if patient and any(candidate.refusal for candidate in found):  # another round may give both eyes
            return
        self._candidates += [candidate for candidate in found if candidate.templates]
        self._move_to(_NEXT[self.stage])

    def _test(self, face: Face) -> None:
        if (score := self._similarity(face)) >= self.gallery.threshold(self._frames):
            if self._replacing and self._replacing not in self.to_test:
                raise EdgeIrisError(f"the {self._replacing} eye was not captured, so the old one stays; start again")
            eyes = proving_eyes(self.gallery, self.name, self._candidates, self._replacing)
            check_proof(self.gallery, self.name, eyes, self._override)
            self.score = score
            self._move_to("confirm")
        elif self._now.tries >= _TEST_TRIES:
            raise EdgeIrisError("the test did not recognise the eye, so nothing was stored; start again")

    def _move_to(self, stage: Stage) -> None:
        self.stage, self.advice, self._now = stage, Advice.LOOK, _Progress()
        if not self.active:
            self.seen, self._candidates = None, []
