"""run, lock, camera, status, unlock and pair-panel."""

from pathlib import Path

from edgeiris.system.console import positive
from edgeiris_device.cli.arguments.shared import DEFAULT_CONFIG, Commands, add_command


def add_to(commands: Commands) -> None:
    run = add_command(commands, "run", "door.run", "run the door")
    lock = add_command(commands, "lock", "door.lock", "lock the door while no daemon drives it")
    camera = add_command(
        commands, "camera", "camera.camera", "show focus, exposure, iris size and what to change, live"
    )
    for command in (run, lock, camera):
        command.add_argument("--config", type=Path, default=DEFAULT_CONFIG)
    until = camera.add_mutually_exclusive_group()
    until.add_argument("--seconds", type=positive, help="stop after so long (default: at Ctrl-C, or a replay's end)")
    until.add_argument("--once", action="store_true", help="stop after the first picture")
    add_command(commands, "status", "status.status", "show the daemon's back end, frame rate, door and faults")
    add_command(commands, "unlock", "door.unlock", "have the daemon open the door once")
    pair = add_command(commands, "pair-panel", "door.pair_panel", "let an OSDP panel set this reader's key, once")
    pair.add_argument("--seconds", type=positive, default=120, help="how long to wait for it (default: 120)")
