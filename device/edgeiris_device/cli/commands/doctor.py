"""doctor. Exits 2 if any check fails."""

from argparse import Namespace
from dataclasses import asdict

from edgeiris.bundle.home import Home
from edgeiris_device.cli.arguments.shared import DEFAULT_CONFIG
from edgeiris_device.cli.checks import examine
from edgeiris_device.cli.commands.opening import say


def doctor(options: Namespace) -> int:
    config, failed = options.config or (DEFAULT_CONFIG if DEFAULT_CONFIG.exists() else None), False
    for finding in examine(Home.find(options.home), options.key_file, config):
        failed |= finding.state == "fail"
        say(options, asdict(finding), f"{finding.state.replace('fail', 'FAIL'):5}{finding.part:15}{finding.detail}")
    return 2 * failed
