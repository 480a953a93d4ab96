"""The `edgeiris-export` command. PyTorch is imported only by the commands that train or convert."""

import argparse
import importlib.util
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from edgeiris.bundle import Bundle, check_destination
from edgeiris.console import dispatch
from edgeiris.errors import EdgeIrisError
from edgeiris.home import PACKAGED
from edgeiris.runners.half import PRECISIONS

if TYPE_CHECKING:
    from edgeiris_export.loop import Run


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="edgeiris-export", description="Make model bundles and engines.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    train = commands.add_parser("train", help="train, prune, convert and calibrate a whole bundle")
    _training_options(train)
    train.set_defaults(handler=_train)

    finetune = commands.add_parser("finetune", help="adapt a bundle to a new camera, and recalibrate it")
    _training_options(finetune)
    finetune.set_defaults(handler=_finetune)

    onnx = commands.add_parser("onnx", help="put your own pruned pair network into a bundle, uncalibrated")
    onnx.add_argument("checkpoint", type=Path, metavar="CHECKPOINT", help="a state dict saved by torch.save")
    onnx.add_argument("--out", type=Path, help="folder for the bundle (default: beside the checkpoint)")
    onnx.add_argument("--terms", action="append", default=[], help="the terms of the network's training images")
    onnx.set_defaults(handler=_onnx)

    calibrate = commands.add_parser("calibrate", help="fit a bundle's score on people whom it was not trained on")
    calibrate.add_argument("sources", nargs="+", type=Path, metavar="MANIFEST", help="a manifest or folder a camera")
    calibrate.add_argument("--out", required=True, type=Path, help="folder for the bundle; may be the one named")
    calibrate.set_defaults(handler=_calibrate)

    engine = commands.add_parser("engine", help="build TensorRT engines for this machine")
    engine.add_argument("--out", required=True, type=Path, help="folder for the engines")
    engine.add_argument("--precision", choices=PRECISIONS, default="fp16")
    engine.set_defaults(handler=_engine)

    for command in (finetune, onnx, calibrate, engine):
        command.add_argument("--bundle", type=Path, default=PACKAGED, help="start from this one, not the packaged one")
    return dispatch(parser, arguments)


def _training_options(command: argparse.ArgumentParser) -> None:
    command.add_argument("sources", nargs="+", type=Path, metavar="MANIFEST", help="a manifest or folder a camera")
    command.add_argument("--out", required=True, type=Path, help="folder for the bundle")
    command.add_argument("--work", type=Path, help="folder for checkpoints (default: OUT.work); run again to resume")
    command.add_argument("--terms", action="append", default=[], help="the terms of the images; may be repeated")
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
    if not options.terms:
        raise EdgeIrisError('a bundle carries the terms of its training images; state them with --terms "..."')
    run = _run(options)
    from edgeiris_export.pipeline import train

    _save(train(run, options.sources, options.terms), options.out)


def _finetune(options: argparse.Namespace) -> None:
    run = _run(options)
    from edgeiris_export.finetune import finetune

    bundle, verdict = finetune(run, Bundle.load(options.bundle), options.sources, options.terms)
    print(verdict)
    _save(bundle, options.out)


def _onnx(options: argparse.Namespace) -> None:
    _need_torch()
    from edgeiris_export.pair.checkpoint import bundle_with_checkpoint

    out = options.out or options.checkpoint.with_suffix(".bundle")
    check_destination(out)
    _save(bundle_with_checkpoint(Bundle.load(options.bundle), options.checkpoint, options.terms), out)
    print(f"next: edgeiris-export calibrate MANIFEST --bundle {out} --out {out}")


def _calibrate(options: argparse.Namespace) -> None:
    from edgeiris.runners.cpu import CpuRunner
    from edgeiris_export.calibrate import calibrate
    from edgeiris_export.corpus import read_corpus

    check_destination(options.out)
    bundle = Bundle.load(options.bundle)
    _save(
        replace(bundle, calibration=calibrate(0, read_corpus(options.sources), CpuRunner(bundle.graphs))), options.out
    )


def _engine(options: argparse.Namespace) -> None:
    from edgeiris.runners.builder import build_engine
    from edgeiris.runners.engine_files import engine_stems, write_engine

    bundle = Bundle.load(options.bundle)
    for network, stem in engine_stems(options.out, bundle, options.precision).items():
        print(write_engine(stem, build_engine(network, bundle.graphs[network], options.precision)), flush=True)
