"""edgeiris-setup.service."""

import grp
import signal
import subprocess
import time
from pathlib import Path

from edgeiris_device.provision.provisioner import Provisioner

_ROUND_SECONDS = 3.0

provisioner = Provisioner(Path("/"), grp.getgrnam("edgeiris").gr_gid, lambda command: subprocess.run(command.split()))
# A stop waits for the round's end, so that no file is changed without the restart that it calls for.
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
while True:
    provisioner.step(time.monotonic())
    if signal.sigtimedwait([signal.SIGTERM], _ROUND_SECONDS):
        break
