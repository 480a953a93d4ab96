"""Run the fleet's stateful test for long: python -m tests.device.fleet.stateful STEPS [SEED]"""

import argparse

from tests.device.fleet.stateful.machine import run

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("steps", type=int)
parser.add_argument("seed", type=int, nargs="?", default=0)
options = parser.parse_args()
print(", ".join(f"{count:,} {name}" for name, count in run(options.steps, options.seed).most_common()))
