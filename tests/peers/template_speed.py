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

import edgeiris
from edgeiris.evaluation.dataset import read_dataset
from edgeiris.synthetic import capture

ROUNDS, FRAMES = 15, 20

if len(sys.argv) > 2:
    samples = read_dataset(Path(sys.argv[2]))
    images = [edgeiris.read_image(sample.path) for sample in samples[:: max(1, len(samples) // (ROUNDS * FRAMES))]]
else:
    images = [capture(eye) for eye in range(60)]
recognizer = edgeiris.Recognizer("cpu", threads=1)
ours, theirs = [], []
command = [sys.argv[1], Path(__file__).with_name("open_iris_stage.py")]
with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:
    for number in range(ROUNDS * FRAMES):
        if number % FRAMES == 0:
            print(file=peer.stdin, flush=True)
            theirs.append(float(peer.stdout.readline()))
        start = time.perf_counter()
        recognizer.attempt(images[number % len(images)])
        ours.append(1000 * (time.perf_counter() - start))
ours, theirs = statistics.median(ours), statistics.median(theirs)
height, width = images[0].shape
print(f"template, {width}×{height}: {ours:.2f} ms; open-iris stage: {theirs:.0f} ms; {theirs / ours:.0f} times faster")
