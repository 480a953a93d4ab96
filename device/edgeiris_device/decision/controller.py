"""From what is in view to verdicts, and from a verdict to a recorded decision."""

from contextlib import suppress
from dataclasses import dataclass

from edgeiris.errors import DamagedRecord, GalleryError, StorageError
from edgeiris.matching.fusion import Try
from edgeiris.pipeline.template import Face
from edgeiris.storage.audit import Record
from edgeiris.storage.people import People, Person
from edgeiris_device.access.reasons import Reason
from edgeiris_device.access.rules import Access
from edgeiris_device.access.site import Site
from edgeiris_device.config.decision import LockoutConfig
from edgeiris_device.config.terminal import Config
from edgeiris_device.daemon.status import LockoutStatus
from edgeiris_device.decision import visits
from edgeiris_device.decision.attempt import Limits, Observation, Verdict, wants_try
from edgeiris_device.decision.groups import admitted_groups
from edgeiris_device.decision.loaded import Loaded
from edgeiris_device.decision.policy import Circumstances, judge
from edgeiris_device.decision.site_clock import SiteClock, append_record
from edgeiris_device.decision.trace import Trace
from edgeiris_device.decision.view import View
from edgeiris_device.decision.visits import Terms, Verdicts, Visits
from edgeiris_device.decision.waiting import refused_among
from edgeiris_device.hardware.cameras.dimming import Challenge
from edgeiris_device.hardware.cameras.live import LiveConfig
from edgeiris_device.hardware.wiegand import Card
from edgeiris_device.health import Health

_TRY_SPACING = 0.15  # seconds
_RETRY_SECONDS = 2.0
_USUAL_LOCKOUT = LockoutConfig()
_NO_LOCKOUT = LockoutConfig(after_denials=0)  # a recording's visitors follow each other far faster than people can


@dataclass(frozen=True)
class Look:
    """What came of one view."""

    trace: Trace
    verdicts: Verdicts = ()
    somebody_waits: bool = False  # the next frame is wanted at once
    answered: bool = False  # whoever is there has had their verdict, and needs no advice
    postponed: bool = False  # nothing came of it, and it is to be looked at again
    challenge: Challenge | None = None  # for the illuminator
    held: bool = False  # a recognition waits for a challenge's answer


@dataclass(frozen=True)
class Decision:
    """Made only once its audit record is on the disk."""

    record: Record
    name: str | None
    card: Card | None
    trace: Trace

    @property
    def granted(self) -> bool:
        return bool(self.record["decision"] == "granted")


class AccessController:
    """It lasts as long as the daemon, and each call is given what is loaded now. So a visit outlives a reload."""

    def __init__(self, clock: SiteClock) -> None:
        self.damaged: set[str] = set()  # the ids of those who were turned away for a damaged record
        self.health = Health()
        self._visits = Visits()
        self._clock = clock
        self._enrolled: tuple[int, bool] | None = None
        self._failed: tuple[Face, float] | None = None  # a search that the gallery could not serve, and when

    def look(self, loaded: Loaded, view: View, stills: bool, can_wait: bool = False) -> Look:
        """A recording `can_wait` for its visitor's templates, so that a slow machine makes the same decisions."""
        terms, sighting = _terms(loaded.config, stills), view.sighting
        challenge = None
        self._retry_search(loaded, view.time)
        if sighting:
            self._notice_enrolments(loaded, view.time)
        state, verdicts = visits.advance(self._visits, view.time, view.present, sighting, terms)
        if sighting and (attempt := state.open_attempt(sighting.visitor)):
            wanted = not view.in_colour and wants_try(attempt, view.time, sighting.good, terms.limits)
            is_print = wanted and view.shows_print()
            tried = self._try(loaded, view, terms.limits) if wanted and not is_print else None
            seen = Observation(view.time, sighting.good, view.advice, is_print, tried, view.answer)
            state, more = visits.observe(state, sighting.visitor, seen, terms)
            verdicts += more
            outcome = state.by_visitor[sighting.visitor].attempt
            recognised = outcome and outcome.verdict and outcome.verdict.recognised
            if can_wait and tried and not recognised and loaded.gallery.templates.waiting:
                return Look(view.trace, postponed=True)
            if outcome and outcome.challenges_at(view.time):
                challenge = Challenge(view.time, tuple(template.eye.iris for template in view.face))
        self._visits = state
        lost = bool(view.present and not sighting)  # only every frame tells a blink from a departure
        answered = bool(sighting and state.by_visitor[sighting.visitor].answered)
        waits = state.somebody_waits or lost
        return Look(view.trace.after("search"), verdicts, waits, answered, challenge=challenge, held=state.held)

    def lockout(self, config: Config, now: float) -> LockoutStatus | None:
        lockout = self._visits.lockout
        if not lockout.active(now):
            return None
        return LockoutStatus(round(lockout.rise(now, config.decision.frames), 2), round(lockout.until - now, 1))

    def dismiss(self, view: View, person: str | None) -> Look:
        """Whoever is in view gets no verdict until they have stepped away, and nor does the person with this id."""
        self._visits = visits.dismiss(self._visits, view.present, person)
        return Look(view.trace.after("enrol"), somebody_waits=True)

    def decide(self, loaded: Loaded, verdict: Verdict, trace: Trace) -> Decision:
        """Apply the policy and write the record. Raises if it cannot be written, and then nobody enters."""
        gallery, best = loaded.gallery, verdict.best
        with gallery.database.writing():
            clock = self._clock.read(gallery)
            person, reason = self._judge(loaded, verdict)
            fields = {
                "decision": "granted" if person and not reason else "denied",
                "reason": reason and reason.value,
                "person": person and person.id,
                "eye": best.side if best and person else None,
                "score": round(best.score if best else 0.0, 2) if verdict.tries else None,
                "threshold": verdict.threshold and round(verdict.threshold, 2),
                "frames": verdict.tries,
                **({"advice": verdict.advice.value} if verdict.advice else {}),
            }
            number = append_record(gallery, "decision", clock, fields)
            self._clock.mark(gallery, clock)
        record = {"number": number, "time": clock.time, "event": "decision", **fields}
        card = Access.of(person.details).card if person else None
        return Decision(
            record, person.name if person else None, Card.parse(card) if card else None, trace.after("decide")
        )

    def _try(self, loaded: Loaded, view: View, limits: Limits) -> Try | None:
        try:
            return loaded.gallery.try_face(view.face, limits.tries)
        except DamagedRecord:  # the next frame is searched without that image
            return None
        except StorageError as error:
            self.health, self._failed = Health.of("search", f"{error}; run edgeiris doctor"), (view.face, view.time)
            raise

    def _retry_search(self, loaded: Loaded, now: float) -> None:
        """The fault lasts until the very search that failed works, as another may read less of the file."""
        if self._failed and abs(now - self._failed[1]) >= _RETRY_SECONDS:
            face, _ = self._failed
            self._failed = face, now
            with suppress(GalleryError):
                loaded.gallery.try_face(face)
                self.health, self._failed = Health(), None

    def _judge(self, loaded: Loaded, verdict: Verdict) -> tuple[Person | None, Reason | None]:
        try:
            return judge(verdict, self._circumstances(loaded, verdict))
        except DamagedRecord:  # it may have held a suspension
            self.damaged |= verdict.recognised
            return None, Reason.DAMAGED

    def _notice_enrolments(self, loaded: Loaded, now: float) -> None:
        enrolled = loaded.gallery.revision()[0], not loaded.gallery.templates.waiting
        if self._enrolled not in (None, enrolled):
            self._visits = visits.after_enrolment(self._visits, now)
        self._enrolled = enrolled

    def _circumstances(self, loaded: Loaded, verdict: Verdict) -> Circumstances:
        database, config = loaded.gallery.database, loaded.config
        site = Site(database)
        people = {person.id: person for key in verdict.recognised if (person := People(database).with_id(key))}
        groups = admitted_groups(config, database)
        clock = self._clock.read(loaded.gallery)
        waiting = loaded.gallery.templates.waiting_people()
        unseen_refusal = bool(people and refused_among(waiting, database, config, clock))
        unpaired = bool(config.fleet.invitation and not site.fleet_role())
        doubts = bool(waiting), unseen_refusal, bool(site.restored()), unpaired
        return Circumstances(people, site.rules(), site.lockdown(), groups, not config.relay, clock, *doubts)


def _terms(config: Config, stills: bool) -> Terms:
    decision = config.decision
    dims = isinstance(config.camera, LiveConfig) and config.camera.dims
    limits = Limits(decision.frames, decision.deadline_seconds, 0.0 if stills else _TRY_SPACING, dims)
    return Terms(limits, config.lockout or (_NO_LOCKOUT if config.camera.type == "replay" else _USUAL_LOCKOUT))
