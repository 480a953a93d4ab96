"""The options that every command takes, and how a command is added."""

import argparse
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, TypeAlias

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"
DEFAULT_CONFIG = Path("/etc/edgeiris/door.toml")
SHARED: dict[str, dict[str, Any]] = {
    "--home": {"type": Path, "metavar": "DIR", "help": "the state's folder (default: $EDGEIRIS_HOME)"},
    "--key-file": {"type": Path, "metavar": "FILE", "help": "the gallery's key (default: in the home folder)"},
    "--json": {"action": "store_true", "help": "print one JSON object a line"},
}
# The handlers with which a device may begin. Any other refuses a folder that has no gallery, as a mistyped one.
_FOUNDING = {
    *("recognition.enroll", "bulk.bulk", "rules.rules", "accounts.add_account", "accounts.add_token"),
    *("fleet.fleet_init", "fleet.fleet_request", "transfer.recovery_key", "model.model"),
}


def add_command(
    commands: Commands, name: str, handler: str, summary: str, aliases: Sequence[str] = ()
) -> argparse.ArgumentParser:
    """`handler` is `module.function` in `commands`, imported only if it runs."""
    module, function = f"edgeiris_device.cli.commands.{handler}".rsplit(".", 1)
    command = commands.add_parser(name, help=summary, description=summary, aliases=aliases)
    command.set_defaults(founds=handler in _FOUNDING)
    command.set_defaults(handler=lambda options: getattr(import_module(module), function)(options))
    for flag, details in SHARED.items():  # so that they may stand before or after the command
        command.add_argument(flag, **details, default=argparse.SUPPRESS)
    return command


def add_group(commands: Commands, name: str, summary: str) -> Commands:
    group = commands.add_parser(name, help=summary, description=summary)
    for flag, details in SHARED.items():
        group.add_argument(flag, **details, default=argparse.SUPPRESS)
    return group.add_subparsers(required=True, metavar="ACTION")
