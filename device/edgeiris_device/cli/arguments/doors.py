"""doors."""

from edgeiris_device.cli.arguments.shared import Commands, add_command


def add_to(commands: Commands) -> None:
    doors = add_command(commands, "doors", "doors.doors", "list the site's doors, and run them from this kiosk")
    actions = doors.add_subparsers(metavar="[ACTION]")
    summaries = {
        "revocations": "list the latest revocations, and which doors have each",
        "unlock": "open one door once",
        "lockdown": "have one door admit nobody, or lift that",
        "groups": "show or set the groups that one door admits",
    }
    action = {name: add_command(actions, name, f"doors.{name}", summary) for name, summary in summaries.items()}
    for name in ("unlock", "lockdown", "groups"):
        action[name].add_argument("door", metavar="DOOR", help="its name or its code")
    action["lockdown"].add_argument("state", choices=("on", "off"))
    action["groups"].add_argument("groups", nargs="?", metavar="A,B", help="or none, to admit nobody")
