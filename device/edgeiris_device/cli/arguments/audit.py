"""audit."""

from edgeiris_device.cli.arguments.shared import Commands, add_command


def add_to(commands: Commands) -> None:
    audit = add_command(commands, "audit", "audit.audit", "search, export or verify the audit log")
    audit.add_argument("--person")
    audit.add_argument("--event", help="such as decision, exit, alarm, fault or enrolled")
    audit.add_argument("--decision", choices=("granted", "denied"))
    audit.add_argument("--since", metavar="DATE_OR_TIME")
    audit.add_argument("--until", metavar="DATE_OR_TIME")
    audit.add_argument("--format", choices=("text", "csv", "jsonl"), default="text")
    audit.add_argument("--verify", action="store_true", help="check that no record was changed or removed")
