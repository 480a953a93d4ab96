"""template_speed.py PEERS_PYTHON [MANIFEST]: a whole template against open-iris's filter bank and encoder alone.

The two take turns on one thread each, so that both meet the same machine. Without a manifest the eyes are drawn.
"""

import os

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")

import statistics
import subprocess
import sys
import time
from pathlib import Path

import cv2

import edgeiris
from edgeiris.evaluation.dataset import read_dataset
from edgeiris.synthetic import capture

ROUNDS, FRAMES = 15, 20

if len(sys.argv) > 2:
    samples = read_dataset(Path(sys.argv[2]))
    images = [edgeiris.read_image(sample.path) for sample in samples[:: max(1, len(samples) // (ROUNDS * FRAMES))]]
else:
    images = [capture(eye) for eye in range(60)]
# The classic path is for 320×240 cameras.
small = [cv2.resize(image, (320, 240), interpolation=cv2.INTER_AREA) for image in images]
trials = {"cpu": images, "classic": small}
recognizers = {backend: edgeiris.Recognizer(backend, threads=1) for backend in trials}
ours, theirs = {backend: [] for backend in trials}, []
command = [sys.argv[1], Path(__file__).with_name("open_iris_stage.py")]
with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:
    for first in range(0, ROUNDS * FRAMES, FRAMES):
        print(file=peer.stdin, flush=True)
        theirs.append(float(peer.stdout.readline()))
        for backend, frames in trials.items():
            for number in range(first, first + FRAMES):
                start = time.perf_counter()
                recognizers[backend].attempt(frames[number % len(frames)])
                ours[backend].append(1000 * (time.perf_counter() - start))
peer_ms = statistics.median(theirs)
print(f"open-iris filter bank and encoder: {peer_ms:.0f} ms")
for backend, frames in trials.items():
    (height, width), ms = frames[0].shape, statistics.median(ours[backend])
    print(f"{backend} template, {width}×{height}: {ms:.2f} ms, {peer_ms / ms:.0f} times faster")
