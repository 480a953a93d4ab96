"""The demo's camera: drawn visitors walk up to the door, and a drawn newcomer follows the kiosk's prompts."""

import itertools
from collections import deque
from collections.abc import Callable, Iterator

import cv2

from edgeiris.arrays import Image
from edgeiris_device.simulation.demo.people import ENROLLED, STRANGERS, corridor, portrait, walk_up

FPS = 8
_FIRST_NEWCOMER = 100
_GAP_SECONDS, _MISTAKE_SECONDS = 3.5, 0.75


class Actors:
    """`stage` gives the stage of the enrolment under way, if there is one. Each door has its own `turn`."""

    def __init__(self, stage: Callable[[], str | None], turn: int = 0) -> None:
        self._stage = stage
        self._visitors = deque([*ENROLLED.values(), STRANGERS[0]])
        self._visitors.rotate(turn)
        self._gap = round(FPS * _GAP_SECONDS * (1 + turn))
        self._enrolments = itertools.count()
        self._serial = itertools.count()
        self._corridor = corridor()

    def __iter__(self) -> Iterator[Image]:
        while True:
            scene = self._enrolment() if self._stage() else self._visit()
            for image in scene:
                # A number in the corner makes each frame new, as a sensor's noise would.
                frame = image.copy()
                frame[0, :4] = list(next(self._serial).to_bytes(4, "little"))
                yield frame

    def _visit(self) -> Iterator[Image]:
        self._visitors.append(person := self._visitors.popleft())
        # Drawn only after the gap, or all the doors would draw their first visitors at once.
        frames = itertools.chain([self._corridor] * self._gap, itertools.chain.from_iterable(map(walk_up, [person])))
        return itertools.takewhile(lambda _: not self._stage(), frames)

    def _enrolment(self) -> Iterator[Image]:
        """Every third one is of somebody who is enrolled already."""
        count = next(self._enrolments)
        person = ENROLLED["p-001"] if count % 3 == 2 else _FIRST_NEWCOMER + count
        glare = cv2.ellipse(portrait(person, 0).copy(), (1020, 290), (45, 26), 20, 0, 360, 255, -1)
        mistakes = portrait(person, 0, radius=41.0), portrait(person, 0, opening=(0.0, 0.0)), glare
        frames = (image for image in mistakes for _ in range(round(FPS * _MISTAKE_SECONDS)))
        for number in itertools.count():
            if not (stage := self._stage()):
                break
            mistake = next(frames, None)
            yield portrait(person, 10 + number % 13 + 13 * (stage == "test"), tilt=0) if mistake is None else mistake
        self._visitors.appendleft(person)
