"""Run the `edgeiris` command as a user does, and watch it."""

import re
import subprocess
import sys
import time
from pathlib import Path


def command(home, *arguments):
    return [sys.executable, "-m", "edgeiris_device", "--home", *map(str, (home, *arguments))]


def seconds(home, *arguments):
    start = time.perf_counter()
    subprocess.run(command(home, *arguments), check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def megabytes(process="self", field="VmRSS"):
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[1]) * 1024 / 1e6
