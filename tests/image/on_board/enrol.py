"""Enrol the pictures in a folder, and print each name once that is acknowledged."""

import sys
from pathlib import Path

import edgeiris

with edgeiris.Gallery("/var/lib/edgeiris", edgeiris.Recognizer("cpu")) as gallery:
    for picture in sorted(Path(sys.argv[1]).iterdir()):
        gallery.enroll(picture.stem, [picture], "left")
        print(picture.stem, flush=True)
