"""The `edgeiris` command's arguments. Exit codes follow grep: 0 match, 1 no match, 2 error or unusable image."""

import argparse
import logging
import os
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from edgeiris.console import PrintableLog, dispatch, positive

DEFAULT_CONFIG = Path("/etc/edgeiris/door.toml")
_SHARED: dict[str, dict[str, Any]] = {
    "--home": {"type": Path, "metavar": "DIR", "help": "the state's folder (default: $EDGEIRIS_HOME)"},
    "--key-file": {"type": Path, "metavar": "FILE", "help": "the gallery's key (default: in the home folder)"},
    "--json": {"action": "store_true", "help": "print one JSON object a line"},
}


def main(arguments: Sequence[str] | None = None) -> int:
    prepare_process()
    return dispatch(build_parser(), arguments)


def prepare_process() -> None:
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")  # we report each failure ourselves, in one line
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, and ours already fill the cores
    log = logging.StreamHandler()
    log.setFormatter(PrintableLog())
    logging.basicConfig(handlers=[log])


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="edgeiris", description="Iris recognition for door terminals.")
    for flag, details in _SHARED.items():
        parser.add_argument(flag, **details)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for add in (_recognition, _people, _door, _upkeep):
        add(commands)
    return parser


def _command(
    commands: Any, name: str, handler: str, summary: str, aliases: Sequence[str] = ()
) -> argparse.ArgumentParser:
    """`handler` is `module.function` in `commands`, imported only if it runs."""
    module, function = f"edgeiris_device.commands.{handler}".rsplit(".", 1)
    command: argparse.ArgumentParser = commands.add_parser(name, help=summary, description=summary, aliases=aliases)
    command.set_defaults(handler=lambda options: getattr(import_module(module), function)(options))
    for flag, details in _SHARED.items():  # so that they may stand before or after the command
        command.add_argument(flag, **details, default=argparse.SUPPRESS)
    return command


def _recognition(commands: Any) -> None:
    _command(commands, "demo", "demo.demo", "run a door on drawn eyes, with no hardware or data")

    compare = _command(commands, "compare", "recognition.compare", "score two images")
    compare.add_argument("images", nargs=2, metavar="IMAGE")
    compare.add_argument("--picture", nargs="?", const=Path("comparison.png"), type=Path, help="draw what was compared")

    enroll = _command(commands, "enroll", "recognition.enroll", "add images of an eye to a person", ["enrol"])
    enroll.add_argument("person", metavar="PERSON")
    enroll.add_argument("images", nargs="+", metavar="IMAGE")
    enroll.add_argument("--eye", choices=("left", "right"), help="needless where the file names say which")

    identify = _command(commands, "identify", "recognition.identify", "search the gallery for each image")
    identify.add_argument("images", nargs="+", metavar="IMAGE")
    identify.add_argument("--budget", type=float, help="false accepts an image (default: 1e-5)")

    evaluate = _command(commands, "evaluate", "evaluate.evaluate", "measure accuracy on labelled images")
    evaluate.add_argument("source", type=Path, metavar="MANIFEST_OR_FOLDER")
    evaluate.add_argument("--out", type=Path, help="folder for the plots and report (default: NAME-evaluation)")
    evaluate.add_argument("--screener", default="bits", help="bits, layer19 or som (default: bits)")

    # Loading CUDA takes longer than a few images do on the CPU.
    for command, backend in ((compare, "cpu"), (enroll, "cpu"), (identify, "cpu"), (evaluate, "auto")):
        command.add_argument("--backend", default=backend, help=f"auto, tensorrt, cpu or classic (default: {backend})")
        command.add_argument("--threads", type=positive)
    for command in (compare, evaluate):
        command.add_argument("--bundle", type=Path, help="a model bundle to try, in place of the one in use")


def _people(commands: Any) -> None:
    _command(commands, "list", "people.show_all", "list who is enrolled")

    remove = _command(commands, "remove", "people.remove", "erase a person, or one eye")
    remove.add_argument("person", metavar="PERSON")
    remove.add_argument("--eye", choices=("left", "right"))

    access = _command(commands, "access", "rules.access", "show or change a person's access; 'none' clears a value")
    access.add_argument("person", metavar="PERSON")
    access.add_argument("--groups", metavar="A,B")
    access.add_argument("--valid-from", metavar="DATE_OR_TIME")
    access.add_argument("--valid-until", metavar="DATE_OR_TIME", help="a date takes in that whole day")
    access.add_argument("--card", metavar="BITS:FACILITY:NUMBER", help="what an OSDP panel is sent")
    access.add_argument("--suspend", dest="suspended", action="store_true", default=None)
    access.add_argument("--resume", dest="suspended", action="store_false", default=None)

    rules = _command(commands, "rules", "rules.rules", "show the site's rules, or replace them from a file")
    rules.add_argument("file", nargs="?", type=Path, metavar="RULES.toml")

    lockdown = _command(commands, "lockdown", "rules.lockdown", "admit nobody; the exit button still works")
    lockdown.add_argument("state", choices=("on", "off"))

    clock = _command(commands, "clock", "rules.clock", "vouch for a clock that the daemon doubts")
    clock.add_argument("action", choices=("accept",))


def _door(commands: Any) -> None:
    run = _command(commands, "run", "door.run", "run the door")
    lock = _command(commands, "lock", "door.lock", "lock the door after the daemon was killed")
    for command in (run, lock):
        command.add_argument("--config", type=Path, default=DEFAULT_CONFIG)
    _command(commands, "status", "status.status", "show the daemon's back end, frame rate, door and faults")

    audit = _command(commands, "audit", "audit.audit", "search, export or verify the audit log")
    audit.add_argument("--person")
    audit.add_argument("--event", help="such as decision, exit, alarm, fault or enrolled")
    audit.add_argument("--decision", choices=("granted", "denied"))
    audit.add_argument("--since", metavar="DATE_OR_TIME")
    audit.add_argument("--until", metavar="DATE_OR_TIME")
    audit.add_argument("--format", choices=("text", "csv", "jsonl"), default="text")
    audit.add_argument("--verify", action="store_true", help="check that no record was changed or removed")


def _upkeep(commands: Any) -> None:
    model = _command(commands, "model", "model.model", "show, install or roll back the model bundle")
    model.add_argument("action", nargs="?", choices=("show", "install", "rollback"), default="show")
    model.add_argument("bundle", nargs="?", type=Path, metavar="BUNDLE")
    model.add_argument("--force", action="store_true", help="even if it cannot read some enrolled eyes")

    doctor = _command(commands, "doctor", "doctor.doctor", "check this terminal, and name the fix for each failure")
    doctor.add_argument("--config", type=Path, help=f"also check its hardware (default: {DEFAULT_CONFIG}, if there)")

    bench = _command(commands, "bench", "bench.bench", "time each stage on each back end")
    bench.add_argument("--repeats", type=positive, default=200)
    bench.add_argument("--templates", type=positive, default=10_000, help="in the gallery that is screened")

    soak = _command(commands, "soak", "soak.soak", "run a simulated door for long, with faults")
    soak.add_argument("--frames", type=positive, default=200_000)
    soak.add_argument("--faults", type=positive, default=200)
    soak.add_argument("--people", type=positive, default=1000)
