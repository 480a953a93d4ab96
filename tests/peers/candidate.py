"""Judge a bundle on real images, with no peer to install: misses, the promise, dilation, and spoilt images."""

import argparse
import sys
from pathlib import Path

import edgeiris
from edgeiris.evaluation.dataset import read_dataset
from tests.peers import accuracy


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.peers.candidate", description=__doc__)
    parser.add_argument("manifests", nargs="+", type=Path)
    parser.add_argument("--bundle", type=Path, help="default: the packaged one")
    parser.add_argument("--backend", default="cpu", help="cpu, tensorrt or classic")
    parser.add_argument("--first", type=int, metavar="N", help="use only so many images of each manifest")
    parser.add_argument("--spoilt", action="store_true", help="also under each degradation")
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    recognizer = edgeiris.Recognizer(options.backend, bundle=options.bundle)
    for manifest in options.manifests:
        readings = accuracy.read(recognizer, None, read_dataset(manifest)[: options.first])
        print(*accuracy.without_peer(manifest.stem, recognizer, readings), sep="\n")
        for row in accuracy.degraded(recognizer, None, readings) if options.spoilt else ():
            print(row)


if __name__ == "__main__":
    main()
