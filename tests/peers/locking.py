"""`edgeiris lock` as a whole process, beside a bare Python that imports pyserial.

Both run as on a terminal: in a Python with no start-up hooks, on compiled modules.
"""

import os
import subprocess
import time
import venv
from contextlib import closing
from pathlib import Path
from statistics import median

import serial

from edgeiris_device.config.terminal import read_config
from edgeiris_device.door.last_relay import remember
from edgeiris_device.simulation.virtual_modbus import VirtualModbusBoard
from edgeiris_device.simulation.virtual_relay import VirtualRelay
from tests.peers.table import Row

MOST = 2.5
_ROUNDS = 41
_ROOT = Path(__file__).parents[2]
_COMMAND = "import re, sys\nfrom edgeiris_device.cli import main\nsys.exit(main())"  # as pip writes it
# A test machine has no GPIO chip, so the two calls on one are answered here.
_NO_CHIP = "import fcntl\nfcntl.ioctl = lambda handle, call, given: given\n"


def rows(folder):
    venv.create(folder / "bare", symlinks=True)
    python = str(folder / "bare/bin/python")
    paths = os.pathsep.join(map(str, [_ROOT, _ROOT / "device", Path(serial.__file__).parents[1]]))
    environment = {"PYTHONPATH": paths, "PYTHONPYCACHEPREFIX": str(folder / "compiled")}

    def seconds(*arguments):
        start = time.perf_counter()
        subprocess.run([python, "-c", *map(str, arguments)], env=environment, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start

    (chip := folder / "chip").touch()
    relays = {"lcus": 'port="lcus"', "modbus": 'port="modbus"', "gpio": f'chip="{chip}"\nline=1'}
    with closing(VirtualRelay(folder / "lcus")), closing(VirtualModbusBoard(folder / "modbus")):
        for kind, keys in relays.items():
            (config := folder / "door.toml").write_text(f'[camera]\ntype="v4l2"\n[relay]\ntype="{kind}"\n{keys}')
            command = [_NO_CHIP * (kind == "gpio") + _COMMAND, "lock", "--home", folder, "--config", config]
            for after in ("a kill or a power cut", "a clean stop"):
                pairs = []
                for _ in range(_ROUNDS):
                    remember(folder, None if after == "a clean stop" else read_config(config).relay)
                    pairs.append((seconds(*command), seconds("import serial")))
                ratio = median(ours / bare for ours, bare in pairs)
                ours, bare = (1000 * median(column) for column in zip(*pairs, strict=True))
                figure = f"{ours:.0f} ms against {bare:.0f} ms, {ratio:.2f} times"
                yield Row(f"edgeiris lock, {kind}, after {after}", figure, f"at most {MOST} times", ratio <= MOST)
