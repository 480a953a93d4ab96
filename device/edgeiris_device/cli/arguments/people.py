"""list, remove, access, change, merge, why, rules, lockdown and clock."""

from argparse import ArgumentParser, ArgumentTypeError
from datetime import date
from pathlib import Path

from edgeiris_device.cli.arguments.shared import Commands, add_command

_STATES = ("active", "suspended", "waiting", "expired", "not_yet_valid", "no_group", "damaged")


def add_to(commands: Commands) -> None:
    _add_filters(add_command(commands, "list", "people.show_all", "list who is enrolled"))

    remove = add_command(commands, "remove", "people.remove", "erase a person, or one eye of theirs")
    remove.add_argument("person", metavar="PERSON")
    remove.add_argument("--eye", choices=("left", "right"))
    remove.add_argument("--yes", action="store_true", help="at a keyboard too, do not offer to suspend them instead")
    remove.add_argument("--dry-run", action="store_true", help="only say what it would do to their past entries")

    access = add_command(commands, "access", "rules.access", "show or change a person's access; 'none' clears a value")
    access.add_argument("person", metavar="PERSON")
    access.add_argument("--name", metavar="NEW_NAME")
    access.add_argument("--groups", metavar="A,B")
    access.add_argument("--valid-from", metavar="DATE_OR_TIME")
    access.add_argument("--valid-until", metavar="DATE_OR_TIME", help="a date takes in that whole day")
    access.add_argument("--card", metavar="BITS:FACILITY:NUMBER", help="what an OSDP panel is sent")
    access.add_argument("--number", metavar="EMPLOYEE_NUMBER")

    change = add_command(commands, "change", "access.change", "change the access of many people, all or none")
    change.add_argument("people", nargs="*", metavar="PERSON")
    change.add_argument("--all", action="store_true", help="everybody, where no name or filter is given")
    _add_filters(change)
    for flag in ("--add-group", "--remove-group"):
        change.add_argument(flag, action="append", default=[], metavar="GROUP")
    change.add_argument("--valid-until", metavar="DATE_OR_TIME", help="their last day, or none")
    for either in (access.add_mutually_exclusive_group(), change.add_mutually_exclusive_group()):
        either.add_argument("--suspend", dest="suspended", action="store_true", default=None)
        either.add_argument("--resume", dest="suspended", action="store_false", default=None)

    merge = add_command(commands, "merge", "access.merge", "make one person of two, with the access that both have")
    merge.add_argument("person", metavar="PERSON", help="whose name goes")
    merge.add_argument("--into", required=True, metavar="PERSON", help="whose name stays")
    merge.add_argument("--override", action="store_true", help="though they have no eye in common; it is recorded")
    for command in (change, merge):
        command.add_argument("--dry-run", action="store_true", help="only show what would change")

    why = add_command(commands, "why", "access.why", "say whether somebody would get in, and if not, why")
    why.add_argument("person", metavar="PERSON")
    why.add_argument("--door", metavar="NAME", help="(default: each)")
    why.add_argument("--at", metavar="TIME", help="as 2027-03-31T17:30 or 17:30, in the site's zone (default: now)")

    rules = add_command(commands, "rules", "rules.rules", "show the site's rules, or replace them from a file")
    rules.add_argument("file", nargs="?", type=Path, metavar="RULES.toml")
    rules.add_argument(
        "--rename",
        action="append",
        default=[],
        type=_old_and_new,
        metavar="OLD=NEW",
        help="a group, with its members and doors",
    )
    rules.add_argument("--drop", action="append", default=[], metavar="GROUP", help="take a group from its members")

    lockdown = add_command(commands, "lockdown", "rules.lockdown", "admit nobody; the exit button still works")
    lockdown.add_argument("state", choices=("on", "off"))
    lockdown.add_argument("--site", action="store_true", help="at every door of the fleet; run it on a kiosk")

    clock = add_command(commands, "clock", "rules.clock", "vouch for a clock that the daemon doubts")
    clock.add_argument("action", choices=("accept",))


def _add_filters(command: ArgumentParser) -> None:
    command.add_argument("--search", metavar="WORDS", help="those with these in their name, number, card or groups")
    command.add_argument("--group", help="those in this group, which may be default")
    command.add_argument("--state", choices=_STATES, help="waiting is for eyes")
    command.add_argument("--expires-by", type=_day, metavar="DATE", help="those whose last day is this or earlier")
    command.add_argument("--expires-in", type=_days, metavar="DAYS", help="those whose last day comes within so many")


def _day(text: str) -> date:
    try:
        return date.fromisoformat(text.strip())
    except ValueError:
        raise ArgumentTypeError(f"write a date as 2027-03-31, not {text!r}") from None


def _days(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"write a number of days, such as 30, not {text!r}")
    return int(text)


def _old_and_new(text: str) -> tuple[str, str]:
    old, _, new = map(str.strip, text.partition("="))
    if not old or not new:
        raise ArgumentTypeError(f"write the old name and the new one, as staff=team, not {text!r}")
    return old, new
