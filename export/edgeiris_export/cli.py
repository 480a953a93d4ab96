"""The `edgeiris-export` command. PyTorch is imported only by the commands that train or convert."""

import argparse
import importlib.util
import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from edgeiris.bundle import Bundle, check_destination
from edgeiris.console import dispatch
from edgeiris.errors import EdgeIrisError

if TYPE_CHECKING:
    from edgeiris_export.loop import Run


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="edgeiris-export", description="Make model bundles and engines.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    train = commands.add_parser("train", help="train, prune, convert and calibrate a whole bundle")
    _training_options(train)
    train.set_defaults(handler=_train)
    return dispatch(parser, arguments)


def _training_options(command: argparse.ArgumentParser) -> None:
    command.add_argument("sources", nargs="+", type=Path, metavar="MANIFEST", help="a manifest or folder a camera")
    command.add_argument("--out", required=True, type=Path, help="folder for the bundle")
    command.add_argument("--work", type=Path, help="folder for checkpoints (default: OUT.work); run again to resume")
    command.add_argument("--terms", required=True, action="append", help="the terms of the images; may be repeated")
    command.add_argument("--seed", type=int, default=0)
    command.add_argument("--effort", type=float, default=1.0, help="multiplies the number of training steps")


def _need_torch() -> None:
    if not importlib.util.find_spec("torch"):
        raise EdgeIrisError("this command needs PyTorch; install the export extra: pip install '.[export]'")


def _run(options: argparse.Namespace) -> "Run":
    _need_torch()
    from edgeiris_export.loop import Run

    if not 0 < options.effort < math.inf or options.seed < 0:
        raise EdgeIrisError("--effort must be above 0, and --seed 0 or more")
    check_destination(options.out)
    out = options.out.resolve()
    work = options.work or out.with_name(f"{out.name}.work")
    if work.resolve().is_relative_to(out):
        raise EdgeIrisError(f"{work}: the work folder cannot be inside the bundle's")
    return Run(work, options.seed, options.effort)


def _save(bundle: Bundle, folder: Path) -> None:
    bundle.save(folder)
    state = f"observed up to score {bundle.calibration.observed_to}" if bundle.calibration else "not calibrated"
    print(f"{folder}: bundle {bundle.id}, {state}")


def _train(options: argparse.Namespace) -> None:
    run = _run(options)
    from edgeiris_export.pipeline import train

    _save(train(run, options.sources, options.terms), options.out)
