"""list, remove, access, rules, lockdown and clock."""

from argparse import ArgumentTypeError
from pathlib import Path

from edgeiris_device.cli.arguments.shared import Commands, add_command


def add_to(commands: Commands) -> None:
    add_command(commands, "list", "people.show_all", "list who is enrolled")

    remove = add_command(commands, "remove", "people.remove", "erase a person, or one eye of theirs")
    remove.add_argument("person", metavar="PERSON")
    remove.add_argument("--eye", choices=("left", "right"))

    access = add_command(commands, "access", "rules.access", "show or change a person's access; 'none' clears a value")
    access.add_argument("person", metavar="PERSON")
    access.add_argument("--name", metavar="NEW_NAME")
    access.add_argument("--groups", metavar="A,B")
    access.add_argument("--valid-from", metavar="DATE_OR_TIME")
    access.add_argument("--valid-until", metavar="DATE_OR_TIME", help="a date takes in that whole day")
    access.add_argument("--card", metavar="BITS:FACILITY:NUMBER", help="what an OSDP panel is sent")
    access.add_argument("--suspend", dest="suspended", action="store_true", default=None)
    access.add_argument("--resume", dest="suspended", action="store_false", default=None)

    rules = add_command(commands, "rules", "rules.rules", "show the site's rules, or replace them from a file")
    rules.add_argument("file", nargs="?", type=Path, metavar="RULES.toml")
    rules.add_argument(
        "--rename", action="append", default=[], type=_old_and_new, metavar="OLD=NEW", help="move a group's members"
    )
    rules.add_argument("--drop", action="append", default=[], metavar="GROUP", help="take a group from its members")

    lockdown = add_command(commands, "lockdown", "rules.lockdown", "admit nobody; the exit button still works")
    lockdown.add_argument("state", choices=("on", "off"))
    lockdown.add_argument("--site", action="store_true", help="at every door of the fleet; run it on a kiosk")

    clock = add_command(commands, "clock", "rules.clock", "vouch for a clock that the daemon doubts")
    clock.add_argument("action", choices=("accept",))


def _old_and_new(text: str) -> tuple[str, str]:
    old, _, new = map(str.strip, text.partition("="))
    if not old or not new:
        raise ArgumentTypeError(f"write the old name and the new one, as staff=team, not {text!r}")
    return old, new
