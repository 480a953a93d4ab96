"""fleet."""

from pathlib import Path

from edgeiris.system.console import positive
from edgeiris_device.cli.arguments.shared import Commands, add_command, add_group


def add_to(commands: Commands) -> None:
    actions = add_group(commands, "fleet", "share people and rules between kiosks and doors")
    summaries = {
        "status": "list the site's devices",
        "init": "found a site, with this device as its first kiosk",
        "invite": "write the file with which new terminals ask to join",
        "waiting": "list the terminals that ask to join",
        "approve": "let one of those in",
        "refuse": "set one of those aside",
        "withdraw": "make every invitation so far useless",
        "request": "ask to be paired, by a file to carry to a kiosk",
        "admit": "put a device on the roster, from its request",
        "export": "save the roster and every change, for a USB stick",
        "import": "take in such a file",
        "conflicts": "list what kiosks that were out of touch have left to settle",
        "settle": "end a conflict about the rules",
        "vouch": "let a restored device admit people before it has synced, or accept the board of a moved disk",
        "reset": "give this device a new identity, which takes it out of its site",
        "distrust": "shut out a lost or stolen device, and rotate the site key",
        "rotate": "rotate the site key",
        "broker": "write Mosquitto's configuration and certificates",
    }
    action = {name: add_command(actions, name, f"fleet.fleet_{name}", summary) for name, summary in summaries.items()}
    for name in ("invite", "request", "admit", "export", "import"):
        action[name].add_argument("file", type=Path, metavar="FILE")
    for name in ("init", "invite", "approve", "withdraw", "admit", "distrust", "rotate", "broker"):
        action[name].add_argument(
            "--authority", type=Path, required=True, metavar="FILE", help="keep it off the device"
        )
    for name in ("init", "request"):
        action[name].add_argument("--name", required=True, help="of this device, such as 'Front door'")
    action["admit"].add_argument("--code", required=True, help="that the device showed with its request")
    for name in ("admit", "approve"):
        action[name].add_argument("--role", choices=("door", "kiosk"), default="door")
    for name in ("approve", "refuse"):
        action[name].add_argument("code", metavar="CODE", help="that the terminal itself shows")
    action["approve"].add_argument("--name", help="such as 'North door' (default: the one that it suggests)")
    action["approve"].add_argument(
        "--groups",
        type=lambda text: text.split(","),
        metavar="A,B",
        help="that the door admits (default: as the invitation has it)",
    )
    action["invite"].add_argument("--host", required=True, help="the broker, as it was named to fleet broker")
    action["invite"].add_argument("--config", type=Path, metavar="FILE", help="the doors' (default: USB camera, relay)")
    action["import"].add_argument("--site", metavar="CODE", help="the first time: the code that the kiosk shows")
    action["distrust"].add_argument("device", metavar="NAME_OR_CODE")
    action["distrust"].add_argument(
        "--since", required=True, metavar="DATE_OR_TIME", help="when it was last safe, or now"
    )
    action["distrust"].add_argument("--undo", action="store_true", help="the access that it has given since then")
    action["settle"].add_argument("conflict", metavar="ID", help="as fleet conflicts gives it")
    action["settle"].add_argument("--take", metavar="KIOSK", help="this one's version (default: keep what holds now)")
    action["reset"].add_argument("--discard", action="store_true", help="whatever may be on this device alone")
    action["broker"].add_argument("folder", type=Path, metavar="DIR")
    action["broker"].add_argument("--host", action="append", required=True, help="as the devices name the broker")
    for name in ("broker", "invite"):
        action[name].add_argument("--port", type=positive, default=8883)
    action["broker"].add_argument("--at", type=Path, metavar="DIR", help="where the folder will be on the broker")
