"""Four power cuts in enrolment. Those in sync and in updates are beside the tests of each."""

import io
import tarfile
from itertools import count

from tests.image.conftest import door_at_work
from tests.image.terminal import GRANTED, png

EYES = count(100)


def test_cuts_in_enrolment_lose_nobody_who_was_acknowledged(flash):
    door = door_at_work(flash)
    acknowledged = ["ann"]
    for _ in range(4):
        with tarfile.open(fileobj=(pictures := io.BytesIO()), mode="w") as archive:
            for eye in (next(EYES) for _ in range(30)):
                entry, content = tarfile.TarInfo(f"new/{eye}.png"), png(eye)
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
        door.shell("tar -C /tmp -x", pictures.getvalue())
        with door.start_python("enrol.py", "/tmp/new") as enrolling:
            new = door.cut_power_soon(enrolling, 15)
        assert 0 < len(new) < 30
        acknowledged += new
        door.boot_locked()
        assert door.names() >= set(acknowledged)
        door.shell("edgeiris audit --verify")
    assert door.visit(int(acknowledged[-1])) == GRANTED
