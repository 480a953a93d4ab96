import json
import os
import socket
import subprocess
from itertools import count

import pytest

from edgeiris_device.daemon.status import Status
from edgeiris_device.provision import provisioner
from edgeiris_device.provision.provisioner import Provisioner

DOOR = '[camera]\ntype = "v4l2"\n[relay]\ntype = "lcus"\nport = "/dev/edgeiris-relay"\n'
OPEN_DOOR = f'{DOOR}unlocks_when = "off"\n'
SSH_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8g"
CONFIG, ON_BOOT, ON_STICK = "etc/edgeiris/door.toml", "boot/firmware/edgeiris.toml", "media/sda1/edgeiris.toml"


class Terminal:
    def __init__(self, root):
        self.root = root
        self.commands = []
        self._clock = count(step=60)
        (root / "etc/edgeiris").mkdir(parents=True)
        self.write("etc/resolv.conf", "# ours\nnameserver 192.0.2.53\nnameserver fe80::1%eth0\n")
        self.boot()

    def boot(self):
        self._provisioner = Provisioner(self.root, os.getgid(), self.commands.append)

    def write(self, place, text):
        (self.root / place).parent.mkdir(parents=True, exist_ok=True)
        (self.root / place).write_text(text)

    def read(self, place):
        return (self.root / place).read_text() if (self.root / place).exists() else None

    def step(self):
        """What the consoles then show."""
        self.commands.clear()
        self._provisioner.step(next(self._clock))
        return self.read("run/edgeiris.issue")

    def allowed(self):
        self.step()
        lines = (self.read("etc/systemd/system/edgeiris.service.d/allowance.conf") or "").splitlines()
        return {line.removeprefix("IPAddressAllow=") for line in lines if not line.startswith(("#", "["))}


@pytest.fixture
def terminal(tmp_path):
    return Terminal(tmp_path / "root")


@pytest.mark.parametrize("name", ["edgeiris.toml", "EDGEIRIS.TOML", "edgeiris.toml.txt"])
def test_a_stick_sets_a_new_terminal_up_and_never_changes_it_again(terminal, name):
    assert "not set up" in terminal.step()
    terminal.write(f"media/sda1/{name}", DOOR)
    terminal.step()
    assert "systemctl --no-block restart edgeiris" in terminal.commands
    assert (terminal.root / CONFIG).stat().st_mode & 0o777 == 0o640
    terminal.write(f"media/sda1/{name}", OPEN_DOOR)
    terminal.boot()
    terminal.step()
    assert terminal.read(CONFIG) == DOOR


def test_the_boot_partitions_file_counts_each_time_it_changes_and_not_at_each_boot(terminal):
    terminal.write(ON_BOOT, DOOR)
    terminal.step()
    terminal.write(CONFIG, edited := f"{DOOR}open_seconds = 5\n")
    terminal.boot()
    terminal.step()
    assert terminal.read(CONFIG) == edited
    terminal.write(ON_BOOT, f"{DOOR}open_seconds = 0\n")
    assert "relay.open_seconds" in terminal.step()
    assert terminal.read(CONFIG) == edited
    terminal.write(ON_BOOT, newer := f"{DOOR}open_seconds = 7\n")
    terminal.step()
    assert terminal.read(CONFIG) == newer


def test_a_mistake_and_then_the_code_are_shown_on_the_consoles_and_the_installers_own_stick(terminal, monkeypatch):
    terminal.write(ON_STICK, f'{DOOR}"\\u001b[2J\\\\n" = 1\n')
    assert r"relay.\\x1b[2J\\n: unknown key" in terminal.step()
    assert "unknown key" in terminal.read("media/sda1/edgeiris-status.txt")
    assert terminal.read(CONFIG) is None
    terminal.write(ON_STICK, DOOR)
    terminal.step()
    monkeypatch.setattr(provisioner, "read_status", lambda home: Status(backend="cpu", joining="1234-abcd"))
    terminal.write("media/sdb1/edgeiris.toml", DOOR)
    assert "1234-abcd" in terminal.step()
    assert "1234-abcd" in terminal.read("media/sda1/edgeiris-status.txt")
    assert terminal.read("media/sdb1/edgeiris-status.txt") is None
    terminal.step()
    assert terminal.commands == []


def test_two_setup_files_are_refused(terminal):
    terminal.write(ON_STICK, DOOR)
    terminal.write("media/sdb1/edgeiris.toml", OPEN_DOOR)
    assert "keep one" in terminal.step()
    assert terminal.read(CONFIG) is None


def test_the_allowance_follows_the_config_and_the_brokers_name(terminal, monkeypatch):
    names = {"mqtt.example.org": "192.0.2.7"}

    def look_up(name, port):
        if name not in names:
            raise socket.gaierror
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (names[name], 0))]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    name_servers = {"192.0.2.53/32", "fe80::1/128"}
    terminal.write(CONFIG, f'{DOOR}[web]\nclients = ["198.51.100.9/24"]\n[fleet]\nbroker = "192.0.2.1"\n')
    assert terminal.allowed() == {"198.51.100.0/24", "192.0.2.1/32"}
    terminal.write(CONFIG, f'{DOOR}[fleet]\nbroker = "mqtt.example.org"\n')
    assert terminal.allowed() == {"192.0.2.7/32", *name_servers}
    names["mqtt.example.org"] = "192.0.2.8"
    assert terminal.allowed() == {"192.0.2.8/32", *name_servers}
    assert terminal.commands == ["systemctl daemon-reload"]
    names.clear()
    assert terminal.allowed() == {"192.0.2.8/32", *name_servers}
    names["hooks.example.org"] = "192.0.2.20"
    terminal.write(
        CONFIG, f'{DOOR}[fleet]\nbroker = "mqtt.example.org"\n[webhook]\nurl = "https://hooks.example.org/a"'
    )
    terminal.step()
    names["hooks.example.org"] = "192.0.2.21"
    assert terminal.allowed() == {"192.0.2.8/32", "192.0.2.20/32", "192.0.2.21/32", *name_servers}
    terminal.write(CONFIG, f'{DOOR}[fleet]\nbroker = "mqtt.example.org"\n')
    terminal.step()
    terminal.write(CONFIG, "[fleet")
    assert terminal.allowed() == {"192.0.2.8/32", *name_servers}
    terminal.write(CONFIG, f'{DOOR}[fleet]\nbroker = "x\\nIPAddressAllow=any"\n')
    assert terminal.allowed() == set()


def test_an_allowance_that_was_written_just_before_a_kill_is_put_in_force(terminal):
    terminal.write(CONFIG, f'{DOOR}[fleet]\nbroker = "192.0.2.1"\n')
    provisioner.allowance.allow(terminal.root, provisioner.read_config(terminal.root / CONFIG))
    terminal.step()
    assert "systemctl daemon-reload" in terminal.commands


def test_a_stick_that_is_mounted_in_the_middle_of_a_round_still_gets_its_note(terminal, monkeypatch):
    def mounted_just_after(root, listing=provisioner.setup_file.on_sticks):
        found = listing(root)
        terminal.write(ON_STICK, DOOR)
        return found

    monkeypatch.setattr(provisioner.setup_file, "on_sticks", mounted_just_after)
    terminal.step()
    terminal.step()
    assert "starting" in terminal.read("media/sda1/edgeiris-status.txt")


def test_the_system_section_sets_the_images_network_and_logins(terminal):
    settings = f'ssh_keys = ["{SSH_KEY} me\\nssh-rsa other"]\naddress = "192.0.2.9/24"\ngateway = "192.0.2.1"\n'
    terminal.write(CONFIG, f"{DOOR}[system]\n{settings}")
    assert "no effect here" in terminal.step()
    (terminal.root / "etc/systemd/network/wired.network.d").mkdir(parents=True)
    terminal.step()
    assert terminal.read("etc/ssh/root-keys") == f"{SSH_KEY}\n"
    network = "etc/systemd/network/wired.network.d/door.conf"
    assert terminal.read(network) == "[Network]\nDHCP=no\nAddress=192.0.2.9/24\nGateway=192.0.2.1\n"
    terminal.write(CONFIG, DOOR)
    terminal.step()
    assert (terminal.read("etc/ssh/root-keys"), terminal.read(network)) == (None, None)
    assert {f"systemctl --no-block restart {unit}" for unit in ("ssh", "systemd-networkd")} <= {*terminal.commands}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('address = "192.0.2.9"', "192.0.2.9/24"),
        ('gateway = "192.0.2.1"', "needs an address"),
        (f'ssh_keys = ["{SSH_KEY[:-9]}"]', "not a public key"),
    ],
)
def test_a_system_section_that_would_cut_the_terminal_off_is_refused(terminal, line, cause):
    terminal.write(ON_STICK, f"{DOOR}[system]\n{line}\n")
    assert cause in terminal.step()
    assert terminal.read(CONFIG) is None


def test_the_browser_is_pointed_at_the_daemons_page_and_trusts_its_certificate_alone(terminal, monkeypatch):
    make = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=door -keyout web.key -out web.crt"
    subprocess.run(make.split(), cwd=terminal.root / "etc/edgeiris", check=True, capture_output=True)
    digest = "openssl pkey -in web.key -pubout -outform der | openssl dgst -sha256 -binary | base64"
    digest = subprocess.check_output(digest, shell=True, cwd=terminal.root / "etc/edgeiris", text=True)
    terminal.write("etc/systemd/system/edgeiris-screen.service", "")
    terminal.write(CONFIG, f'{DOOR}[web]\naddress = "0.0.0.0"\ncertificate = "web.crt"\nkey = "web.key"\n')
    monkeypatch.setattr(provisioner, "read_status", lambda home: Status(web="https://0.0.0.0:8080"))
    terminal.step()
    page = terminal.read("run/edgeiris-screen.env")
    assert page == f"PAGE=https://127.0.0.1:8080/door --ignore-certificate-errors-spki-list={digest}"
    policy = json.loads(terminal.read("etc/chromium/policies/managed/edgeiris-address.json"))
    assert policy == {"URLAllowlist": ["https://127.0.0.1:8080"]}
    assert "systemctl --no-block restart edgeiris-screen.service" in terminal.commands
