"""A picture of one eye, painted from the back to the front. Nothing in it comes from a real eye."""

from dataclasses import replace

import numpy as np

from edgeiris.arrays import Array, Image
from edgeiris.pipeline.geometry import Eye, Window
from edgeiris.synthetic import iris, lids, reflections
from edgeiris.synthetic.anatomy import Anatomy
from edgeiris.synthetic.canvas import Canvas
from edgeiris.synthetic.fields import blurred, mix
from edgeiris.synthetic.hair import paint_hair
from edgeiris.synthetic.shot import Capture
from edgeiris.synthetic.spectacles import behind_spectacles

_GLINT = 2.6  # brightness of a lamp's reflection; average skin is 1
_THICK_HAIR = 0.3  # share of the light that lashes take, beyond which the tissue behind them counts as hidden
_BUSY_ROOM = 0.012  # local contrast of a room's reflection, as a share of the iris's brightness, that hides tissue


def capture(eye: int, number: int = 0, **changes: object) -> Image:
    """Picture `number` of the eye called `eye`, the same every time. `changes` fix fields of its `Capture`."""
    return draw(eye, replace(Capture.random(eye, number), **changes))[0]  # type: ignore[arg-type]


def draw(eye: int | Anatomy, shot: Capture) -> tuple[Image, Eye]:
    """A picture of an eye, and where its parts truly are. A number stands for `Anatomy.plain` of it."""
    light, truth = scene(eye if isinstance(eye, Anatomy) else Anatomy.plain(eye), shot)
    light = blurred(shot.camera.smear(light, shot.motion), shot.blur) * float(shot.exposure)
    return shot.camera.record(light, shot.noise, shot.seed), truth


def scene(anatomy: Anatomy, shot: Capture) -> tuple[Array, Eye]:
    """The light that reaches the lens, with average skin at 1, and where the eye's parts are in it."""
    # Each part has its own random numbers, so that putting on spectacles, say, changes nothing else.
    rngs = np.random.default_rng([anatomy.number, shot.moment, 12]).spawn(9)
    opening = lids.Opening.of(anatomy.lids, shot)
    frame = Canvas.whole(shot)
    wide, high = max(-opening.left, opening.right, iris.REACH), max(opening.top, opening.bottom, 1.0)
    socket = Canvas.around_iris(shot, 1.2 * wide, high + 0.45)
    cornea = Canvas.around_iris(shot, iris.REACH, iris.REACH)
    on_socket, on_cornea = socket.within(frame), cornea.within(frame)

    layer = iris.paint_iris(cornea, anatomy, rngs[0])
    mirrored = reflections.paint_face_in_cornea(cornea, rngs[1]) if shot.unrest else 0.0
    clear = layer.ring
    if shot.room_brightness:
        room = reflections.paint_room(cornea, rngs[2])
        busy = blurred(np.abs(room - blurred(room, 0.07 * shot.radius)), 0.05 * shot.radius)
        mirrored, clear = mirrored + room, clear * (busy < _BUSY_ROOM)
    ball, middle = lids.paint_white(socket, anatomy, rngs[3]), cornea.within(socket)
    ball[middle] = mix(ball[middle], layer.tones + anatomy.iris.tone * mirrored, layer.cover)

    light = lids.paint_skin(shot, anatomy, opening)
    light[on_socket], opened = lids.behind_lids(socket, light[on_socket], ball, opening, rngs[4])
    glints = reflections.paint_glints(cornea, opening, rngs[5]) * np.minimum(2 * opened[middle], 1)
    light[on_cornea] += _GLINT * (glints + shot.camera.bloom * blurred(glints, 0.06 * shot.radius))
    hair = anatomy.lashes.darkness * paint_hair(frame, anatomy, opening, rngs[6])
    light *= 1 - hair
    clear = clear * (blurred(opened[middle], 0.03 * shot.radius) > 0.85) * (blurred(glints, 0.02 * shot.radius) < 0.08)
    clear *= blurred(hair[on_cornea], 0.03 * shot.radius) < _THICK_HAIR

    if shot.unrest or shot.camera.vignette:
        light *= lids.illumination(shot, rngs[7])
    if shot.spectacles:
        light, hidden = behind_spectacles(frame, light, anatomy.number, rngs[8])
        clear *= ~hidden[on_cornea]
    visible = np.zeros(frame.shape, np.float32)
    visible[on_cornea] = clear
    return light, Eye(layer.pupil, layer.outline, visible, Window(0.0, 0.0, 1.0))
