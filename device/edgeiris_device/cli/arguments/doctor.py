"""doctor."""

from pathlib import Path

from edgeiris_device.cli.arguments.shared import DEFAULT_CONFIG, Commands, add_command


def add_to(commands: Commands) -> None:
    doctor = add_command(commands, "doctor", "doctor.doctor", "check this terminal, and name the fix for each failure")
    doctor.add_argument("--config", type=Path, help=f"also check its hardware (default: {DEFAULT_CONFIG}, if there)")
