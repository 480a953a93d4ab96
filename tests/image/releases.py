"""A stick with signed releases for the image: a good one, one that hangs, and one that was altered."""

import shutil
import sys
import zipfile
from pathlib import Path

from tests.image.board import run

SIGN = Path(__file__).parents[2] / "systemd/release.py"
ADDED = {
    "good": {"edgeiris/errors.py": "\n# A later build.\n"},
    # It also moves the gallery to a format that the running release refuses.
    "hangs": {
        "edgeiris_device/daemon/loop.py": "\nDaemon._step = lambda self: time.sleep(3600)\n",
        "edgeiris/storage/migrations.py": "\nMIGRATIONS += (lambda sql, _: sql.execute('CREATE TABLE later (x)'),)\n"
        "FORMAT += 1\n",
    },
}


def make_stick(wheels, key, stick):
    work = stick.with_suffix(".work")
    shutil.rmtree(work, ignore_errors=True)
    shutil.copytree(wheels, work / "wheels")
    (ours,) = wheels.glob("edgeiris-*.whl")
    for name, added in ADDED.items():
        with zipfile.ZipFile(ours) as old, zipfile.ZipFile(work / "wheels" / ours.name, "w") as new:
            for file in old.namelist():
                new.writestr(file, old.read(file) + added.get(file, "").encode())
        run(sys.executable, SIGN, "sign", "--wheels", work / "wheels", "--key", key, work / name)
    altered = bytearray((work / "good").read_bytes())
    altered[len(altered) // 2] ^= 1
    (work / "altered").write_bytes(altered)
    run("mkfs.vfat", "-C", work / "stick", 1 << 20)
    run("mcopy", "-i", work / "stick", *(work / name for name in (*ADDED, "altered")), "::")
    (work / "stick").replace(stick)
    shutil.rmtree(work)


if __name__ == "__main__":
    make_stick(*map(Path, sys.argv[1:]))
