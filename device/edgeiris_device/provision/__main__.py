"""edgeiris-setup.service."""

import grp
import subprocess
import time
from pathlib import Path

from edgeiris_device.provision.provisioner import Provisioner

_ROUND_SECONDS = 3.0

provisioner = Provisioner(Path("/"), grp.getgrnam("edgeiris").gr_gid, lambda command: subprocess.run(command.split()))
while True:
    provisioner.step(time.monotonic())
    time.sleep(_ROUND_SECONDS)
