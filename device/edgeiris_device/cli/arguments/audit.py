"""audit."""

from edgeiris_device.cli.arguments.shared import Commands, add_command


def add_to(commands: Commands) -> None:
    audit = add_command(commands, "audit", "audit.audit", "search, export or verify the audit log")
    audit.add_argument("--door", metavar="NAME", help="on a kiosk: any device of the site, or all (default: this one)")
    audit.add_argument("--person", help="a name or a part of one, an employee number, or an id")
    audit.add_argument("--event", help="such as decision, exit, alarm, fault, enrolled or suspended")
    audit.add_argument("--decision", choices=("granted", "denied", "undelivered"))
    audit.add_argument("--since", metavar="DATE_OR_TIME", help="in the site's zone, such as 2027-03-31T17:30")
    audit.add_argument("--until", metavar="DATE_OR_TIME", help="a date includes that whole day")
    audit.add_argument("--hours", metavar="FROM-TO", help="of every day, such as 22:00-06:00")
    audit.add_argument("--format", choices=("text", "csv", "jsonl"), default="text")
    instead = audit.add_mutually_exclusive_group()
    instead.add_argument("--verify", action="store_true", help="check that no record was changed or removed")
    instead.add_argument(
        "--acknowledge", action="store_true", help="end the fault of a log's gap, or its being put back"
    )
