"""The `edgeiris` command's arguments. Exit codes follow grep: 0 match, 1 no match, 2 error or unusable image."""

import argparse
from typing import Any

from edgeiris_device.cli.arguments import (
    accounts,
    audit,
    bench,
    bulk,
    doctor,
    door,
    doors,
    fleet,
    model,
    people,
    recognition,
    restore,
    soak,
    transfer,
    update,
    upkeep,
)
from edgeiris_device.cli.arguments.shared import SHARED

_IN_THE_HELP = (
    recognition,
    people,
    door,
    doors,
    audit,
    accounts,
    bulk,
    transfer,
    restore,
    fleet,
    model,
    doctor,
    upkeep,
    update,
    bench,
    soak,
)


class _ShowVersion(argparse.Action):
    """Unlike argparse's own, it looks the version up only when asked, which spares every other command the time."""

    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from edgeiris_device.update.releases import running

        print(parser.prog, running())
        parser.exit()


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="edgeiris", description="Iris recognition for door terminals.")
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="print the release")
    for flag, details in SHARED.items():
        parser.add_argument(flag, **details)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in _IN_THE_HELP:
        module.add_to(commands)
    return parser
