"""How often the illuminator's challenge passes a live eye, and a stream that is none: python -m tests.peers.dimming"""

import itertools
from dataclasses import replace
from random import Random
from types import SimpleNamespace

import numpy as np

from edgeiris.pipeline.geometry import Boundary
from edgeiris.synthetic import Capture, draw
from edgeiris_device.hardware.cameras import dimming
from tests.standins.camera import StandInCamera

IRIS = Boundary(80, 60, 24)
SHOT = Capture(size=(160, 120), centre=(IRIS.x, IRIS.y), radius=IRIS.radius, noise=0)
OPEN, SHUT = (draw(1, replace(SHOT, opening=opening))[0] for opening in (0.9, 0.0))


def challenged(random, dims=3, lamp=None, restless=False, dropped=0.0, **camera):
    """Whether it passes. `lamp(frame)` lights the picture in place of the illuminator."""
    run = SimpleNamespace(now=dimming.begin(dimming.Challenge(0, (IRIS,)), dims, random))
    share = random.random()
    chosen = {"latency": random.randint(0, 6), "adapts": random.uniform(0, 0.3), "shutter": (share, share), **camera}
    light = (lambda: lamp(len(run.now.levels))) if lamp else lambda: run.now.lit
    sensor = StandInCamera(OPEN, light, fps=None, seed=random.getrandbits(32), **chosen)
    sensor.warm_up()
    blink = random.randrange(90)  # one in three seconds
    for frame in itertools.count():
        if restless:
            sway = round(IRIS.radius / 2 * np.sin(frame / 8))
            sensor.scene = np.roll(SHUT if blink <= frame < blink + 5 else OPEN, sway, axis=1)
        if random.random() < dropped:
            sensor.read()
        run.now, answer = dimming.step(run.now, sensor.read())
        if answer:
            return answer.followed, frame + 1


def recording(random, dims):
    """The light of an earlier challenge, played from the start of this one."""
    switches = dimming.begin(dimming.Challenge(0, ()), dims, random).switches
    return lambda frame: sum(at < frame for at in switches) % 2 == 0


def flicker(random):
    dark, period = sorted(random.sample(range(1, 20), 2))
    phase = random.randrange(period)
    return lambda frame: (frame + phase) % period >= dark


def report(name, runs):
    passed, frames = np.array(list(runs)).T
    print(f"{name}: {passed.sum()} of {len(passed)} passed, in a median {np.median(frames):.0f} frames", flush=True)


if __name__ == "__main__":
    random = Random(0)
    for daylight, restless in itertools.product((0, 0.5, 0.7, 0.8, 0.9), (False, True)):
        runs = (challenged(random, daylight=daylight, restless=restless) for _ in range(200))
        report(f"live, daylight {daylight}{', swaying and blinking' * restless}", runs)
    for dims in (3, 5):
        report(f"live, 5% of frames lost, {dims} dims", (challenged(random, dims, dropped=0.05) for _ in range(200)))
    report("a still with fresh noise", (challenged(random, lamp=lambda _: True) for _ in range(500)))
    report("a stream that flickers", (challenged(random, lamp=flicker(random)) for _ in range(1000)))
    for dims in (3, 4, 5):
        runs = (challenged(random, dims, recording(random, dims), shutter=(1, 1)) for _ in range(1000))
        report(f"a recorded challenge, {dims} dims", runs)
