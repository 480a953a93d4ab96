"""From a frame to what is in view: find the eyes, follow them, encode them, and say whose visit it is."""

from contextlib import suppress
from dataclasses import dataclass, replace

from edgeiris.arrays import Image
from edgeiris.errors import UnusableImage
from edgeiris.pipeline.advice import Advice, advise, for_unusable
from edgeiris.pipeline.liveness import signs
from edgeiris.pipeline.template import Face
from edgeiris_device.decision.loaded import Model
from edgeiris_device.decision.trace import Trace
from edgeiris_device.decision.tracker import Sighting, Tracker, track, wait
from edgeiris_device.hardware.cameras.dimming import Answer
from edgeiris_device.hardware.cameras.frames import Camera, Frame
from edgeiris_device.hardware.errors import DeviceError


@dataclass(frozen=True)
class View:
    """One frame, or time passing without one. The door and the kiosk both work from it."""

    trace: Trace
    time: float  # on the frames' clock
    present: frozenset[int] = frozenset()  # the visitors who have not left, whether or not this frame shows them
    image: Image | None = None
    faces: tuple[Face, ...] = ()  # the nearest first, who is the one attended to
    sighting: Sighting | None = None
    advice: Advice = Advice.LOOK
    answer: Answer | None = None  # to the illuminator's latest challenge
    in_colour: bool = False  # its eyes are followed and advised, but never tried or enrolled

    @property
    def face(self) -> Face:
        return self.faces[0] if self.faces else ()

    def shows_print(self) -> bool:
        return any(signs(self.image, template.eye).print_kind for template in self.face if self.image is not None)


class Watcher:
    """It lasts as long as the daemon, so a visitor outlives a reload."""

    def __init__(self) -> None:
        self._tracker = Tracker()
        self._model = ""
        self._camera: Camera | None = None

    def watch(self, loaded: Model, camera: Camera, frame: Frame | None) -> View:
        trace, now = Trace.begin(frame), frame.time if frame else camera.now()
        self._follow_changes(loaded, camera)
        image, faces, advice, in_colour = None, [], Advice.LOOK, False
        with suppress(DeviceError):  # the camera's health names a frame that cannot be decoded
            if frame and not frame.repeat:
                image, in_colour = frame.decode(), frame.in_colour()
        trace = trace.after("decode")
        # A frame that repeats is left out, so in a recording an empty corridor stays empty with no frame to show it.
        if image is None and (camera.live or self._tracker.face):
            self._tracker = wait(self._tracker, now)
            return View(trace, now, self._tracker.present)
        try:
            faces = [] if image is None else loaded.recognizer.faces(image, before=self._tracker.face)
        except UnusableImage as problem:
            advice = for_unusable(problem)
        trace = trace.after("encode")
        face, gone_seconds = faces[0] if faces else (), loaded.config.decision.gone_seconds
        self._tracker, sighting = track(self._tracker, now, face, loaded.recognizer.find, gone_seconds, camera.stills)
        if sighting and image is not None:
            advice = Advice.ONE_AT_A_TIME if len(faces) > 1 else advise(image, face, sighting.moved)
        advice = Advice.COLOUR if in_colour and advice is not Advice.LOOK else advice
        answer = frame.answer if frame else None
        present = self._tracker.present
        return View(trace.after("track"), now, present, image, tuple(faces), sighting, advice, answer, in_colour)

    def _follow_changes(self, loaded: Model, camera: Camera) -> None:
        if (model := loaded.recognizer.template_model) != self._model:
            self._model, self._tracker = model, self._tracker.without_references()
        if camera is not self._camera:
            self._camera, self._tracker = camera, replace(self._tracker, face=(), time=camera.now())
