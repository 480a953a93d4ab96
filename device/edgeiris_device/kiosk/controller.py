"""The daemon's side of guided enrolment: one at a time, only for its owner, and never left holding the door shut."""

import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from edgeiris.errors import EdgeIrisError
from edgeiris.gallery.gallery import Gallery
from edgeiris.storage.audit import acting_as
from edgeiris_device.decision.view import View
from edgeiris_device.kiosk.preview import eye_picture, preview
from edgeiris_device.kiosk.session import WANTED, Session

_WATCHED_SECONDS = 3.0  # after its owner last asked; from then on nothing is captured, and another may take its place
_UNWATCHED_SECONDS = 15.0
_LONGEST_SECONDS = 300.0
_REMEMBERED = 32  # enrolments that have ended, for owners who missed the answer
_State = dict[str, Any]


@dataclass
class _Enrolment:
    id: str
    owner: str  # one login, or one token
    by: str  # as the audit log names them
    session: Session
    started: float
    watched: float

    def state(self) -> _State:
        session = self.session
        taken = session.taken() if session.stage == "confirm" else []
        return {
            "id": self.id,
            "name": session.name,
            "stage": session.stage,
            "advice": session.advice if session.active and not taken else None,
            "captured": session.captured,
            "wanted": WANTED,
            "may_skip": session.may_skip,
            "to_test": session.to_test,
            "taken": [{"eye": eye, "picture": eye_picture(crop), "matched": matched} for eye, crop, matched in taken],
            "problem": session.problem,
            "person": session.person,
            "eyes": session.eyes,
            "score": session.score,
            "preview": session.seen and preview(session.seen, mirrored=True),
        }


class EnrolmentController:
    def __init__(self, now: Callable[[], float] = time.monotonic) -> None:
        self._now = now
        self._current: _Enrolment | None = None
        self._ended: dict[tuple[str, str], _State] = {}  # by id and owner
        self._leaving = False  # one has been stored, and the door has yet to be told whom to leave alone
        self.enrolled: str | None = None  # whom the latest one stored

    @property
    def stage(self) -> str | None:
        """None unless an enrolment has the camera."""
        return self._current.session.stage if self._current else "done" if self._leaving else None

    def answer(self, action: str, by: str, given: dict[str, Any], gallery: Gallery, frames: int) -> _State:
        """An enrolment's state. It is `{"busy": by}` if another is in the way, and empty if there is none to give."""
        self._drop_if_stale(gallery)
        current = self._current
        if action == "enrol":
            return self._start(by, given, gallery, frames)
        if action == "cancel_any" or (action == "cancel_own" and current and current.owner == given["owner"]):
            self._fail(f"it was cancelled by {by}, and nothing was stored")
        key = given.get("id", ""), given.get("owner", "")
        if not current or key != (current.id, current.owner):
            return self._ended.get(key, {})
        current.watched = self._now()
        if action == "skip":
            current.session.skip()
        elif action == "cancel":
            self._fail("it was cancelled, and nothing was stored")
        elif action == "confirm":
            self._confirm(current)
        return current.state()

    def see(self, view: View, gallery: Gallery, camera_upside_down: bool) -> None:
        self._leaving = False
        self._drop_if_stale(gallery)
        if (current := self._current) and self._is_watched(current):
            with self._failing_on_error():
                current.session.see(view, camera_upside_down)

    def _start(self, by: str, given: dict[str, Any], gallery: Gallery, frames: int) -> _State:
        if self._current and self._is_watched(self._current):
            return {"busy": self._current.by}
        override, replacing = given.get("override", False), given.get("replacing")
        session = Session(gallery, given["name"], given["details"], given["existing"], frames, override, replacing)
        self._fail("it was left unattended, and another was started; nothing was stored")
        self._current = _Enrolment(secrets.token_hex(12), given["owner"], by, session, self._now(), self._now())
        self.enrolled = None
        return self._current.state()

    def _confirm(self, current: _Enrolment) -> None:
        if current.session.stage != "confirm":
            raise EdgeIrisError("there is nothing to confirm until the test is passed")
        with self._failing_on_error(), acting_as(current.by):
            current.session.confirm()
            self.enrolled = current.session.person
            self._leaving = True
            self._end(current)

    def _is_watched(self, current: _Enrolment) -> bool:
        return self._now() - current.watched <= _WATCHED_SECONDS

    def _drop_if_stale(self, gallery: Gallery) -> None:
        if not (current := self._current):
            return
        if current.session.gallery is not gallery:
            self._fail("the daemon was reloaded, and nothing was stored; start again")
        elif self._now() - current.watched > _UNWATCHED_SECONDS or self._now() - current.started > _LONGEST_SECONDS:
            self._fail("it timed out, and nothing was stored; start again")

    @contextmanager
    def _failing_on_error(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # whatever it was, the door must go back to work
            self._fail(str(error))

    def _fail(self, problem: str) -> None:
        if current := self._current:
            current.session.fail(problem)
            self._end(current)

    def _end(self, current: _Enrolment) -> None:
        self._current = None
        self._ended[current.id, current.owner] = current.state()
        if len(self._ended) > _REMEMBERED:
            del self._ended[next(iter(self._ended))]
