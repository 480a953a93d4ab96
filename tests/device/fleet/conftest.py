import json
from contextlib import closing

import pytest

from edgeiris_device.cli import main
from tests.device.fleet.paired import make_site
from tests.device.fleet.rig import MOSQUITTO, Fleet


@pytest.fixture
def fleet(tmp_path):
    """A site of one kiosk, and its broker's config."""
    if not MOSQUITTO:
        pytest.skip("needs Mosquitto")
    with closing(Fleet(make_site(tmp_path, doors=0), tmp_path)) as fleet:
        yield fleet


@pytest.fixture
def run(capsys):
    """A command on a device. Returns its JSON lines, or its error."""

    def run(device, *arguments, code=0):
        capsys.readouterr()
        assert (main([*map(str, arguments), "--json", "--home", str(device.folder)]) or 0) == code
        out, error = capsys.readouterr()
        return error if code == 2 else [json.loads(line) for line in out.splitlines()]

    return run
