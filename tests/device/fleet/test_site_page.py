"""docs/site.md, followed from top to bottom. Places, ports, hardware and the capture of eyes are stood in for."""

import csv
import io
import re
import shlex
import shutil
import threading
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from edgeiris.bundle.home import Home
from edgeiris_device.daemon.loop import Daemon
from edgeiris_device.hardware.cameras.frames import Mounting
from edgeiris_device.hardware.cameras.replay import Replay
from edgeiris_device.simulation.demo.actors import FPS
from edgeiris_device.simulation.demo.people import corridor, portrait
from edgeiris_device.simulation.virtual_relay import VirtualRelay
from tests.device.fleet.rig import MOSQUITTO, Mosquitto, eventually, free_port

PAGE = (Path(__file__).parents[3] / "docs/site.md").read_text()


def blocks(kind):
    return re.findall(rf"(?ms)^```{kind}\n(.*?)^```", PAGE)


def in_view(visitors):
    empty = corridor()
    for number in range(10**9):
        for frame in [portrait(visitors.pop(), 1)] * 4 if visitors else [empty]:
            (frame := frame.copy())[0, :4] = list(number.to_bytes(4, "little"))
            yield frame


@pytest.mark.skipif(not MOSQUITTO, reason="needs Mosquitto")
def test_the_pages_commands_lead_to_its_report(cli, home, saved, tmp_path, monkeypatch):
    port, stick, visitors, daemons, code = free_port(), tmp_path / "media/sdb1", [], {}, ""
    monkeypatch.setattr("sys.stdin", io.StringIO("green lamp at noon\n"))
    monkeypatch.setattr("edgeiris_device.daemon.routine._RETRY_SECONDS", 0.2)
    for folder in (stick, tmp_path / "media/sda1"):
        folder.mkdir(parents=True)
    kiosk_config, rules = blocks("toml")
    (stick / "rules.toml").write_text(rules)
    (stick / "staff.csv").write_text(*blocks("csv"))

    def here(text):
        text = text.replace("--host mqtt.example.org", f"--host 127.0.0.1 --port {port}")
        text = text.replace('"mqtt.example.org"', f'"127.0.0.1"\nport = {port}')
        text = text.replace("[backup]", '[backup]\nfolder = "/media/*/edgeiris-backups"')
        return re.sub("/(media|etc|dev)/", rf"{tmp_path}/\1/", text)

    def switch_on(name, folder, config, film):
        (file := tmp_path / f"{name}.toml").write_text(here(config))
        daemons[name] = Daemon(file, Home(folder), lambda _: None, camera=Replay(film, FPS, Mounting()))
        (thread := threading.Thread(target=daemons[name].run)).start()
        stack.callback(thread.join)
        stack.callback(daemons[name].stop)

    with ExitStack() as stack:
        switch_on("kiosk", home, kiosk_config.replace("[web]", "[web]\nport = 0"), in_view([]))
        assert eventually(lambda: daemons["kiosk"].status().backend)
        said = {}
        for line in "".join(blocks("sh")).splitlines():
            line, _, saved_as = here(line).replace("CODE", code).partition(" > ")
            program, *words = shlex.split(line)
            if program == "mkdir":
                Path(*words).mkdir()
            elif program == "mosquitto":
                broker = Mosquitto(Path(shutil.move(stick / "broker", Path(words[1]).parent)), port)
                broker.confine()
                broker.start()
                stack.callback(broker.stop)
                (tmp_path / "dev").mkdir()
                relay = stack.enter_context(closing(VirtualRelay(tmp_path / "dev/edgeiris-relay")))
                door_config = (stick / "edgeiris.toml").read_text().replace("[web]", "")
                switch_on("door", tmp_path / "door", door_config, in_view(visitors))
                assert eventually(lambda: cli("fleet", "waiting", "--json")[1])
                code = daemons["door"].status().joining
            else:
                if words == ["doors"]:  # the new door has a fault until its groups arrive
                    assert eventually(lambda: (done := cli("doors"))[0] == 0 and "online" in done[1], 120)
                    continue
                if saved_as:
                    assert cli("enroll", "Sam Roe", saved("sam.png", portrait(1, 0)))[0] == 0
                    assert eventually(lambda: daemons["door"].status().templates, 120)
                    visitors.append(1)
                    assert eventually(lambda words=words: "Sam Roe" in cli(*words)[1], 120)
                status, said[words[0]], complaint = cli(*words)
                assert status == (words[0] == "why"), complaint
        assert eventually(lambda: list(stick.glob("edgeiris-backups/*.backup")), 120)
    assert relay.openings == 1
    assert "Kim Poe" in said["list"] and "no eye" in said["why"]
    (entry,) = csv.DictReader(io.StringIO(said["audit"].lstrip("\ufeff")))
    assert (entry["name"], entry["door"], entry["zone"]) == ("Sam Roe", "Pharmacy", "Europe/London")
