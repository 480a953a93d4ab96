"""A real Mosquitto, and real daemons that use it. The benchmark shares this."""

import json
import os
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from edgeiris.storage.database import Database
from edgeiris_device.config.fleet import FleetConfig
from edgeiris_device.config.terminal import read_config
from edgeiris_device.daemon.control import read_status
from edgeiris_device.daemon.status import Status
from edgeiris_device.fleet import approval
from edgeiris_device.fleet.transport import broker
from edgeiris_device.fleet.transport.sync import Sync
from edgeiris_device.fleet.trust import certificates
from edgeiris_device.fleet.trust.authority import Authority
from edgeiris_device.simulation.soak.rig import wait_until
from edgeiris_device.simulation.virtual_relay import VirtualRelay

MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ.get('PATH')}:/usr/sbin")
_CONFIG = """
[camera]
type = "command"
command = ["sleep", "1000"]
[model]
backend = "cpu"
[relay]
type = "lcus"
port = "relay"
{door}[fleet]
broker = "127.0.0.1"
port = {port}
"""


def eventually(condition, seconds=60):
    return wait_until(lambda: condition() or time.sleep(0.1), seconds)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def door_config(port, groups=("default",)):
    """It ends within [fleet]."""
    return _CONFIG.format(port=port, door="" if groups is None else f"[door]\ngroups = {json.dumps(groups)}\n")


class Mosquitto:
    """Runs with what `fleet broker` has written in `folder`."""

    def __init__(self, folder, port):
        self.folder, self.port, self.process = folder, port, None

    def confine(self):
        """To this machine. It is due after each `fleet broker`."""
        config = self.folder / "mosquitto.conf"
        own_user = "user root\n" * (os.geteuid() == 0)  # or it becomes a user who cannot read this folder
        config.write_text(own_user + config.read_text().replace(f"{self.port}\n", f"{self.port} 127.0.0.1\n"))

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen([MOSQUITTO, "-c", self.folder / "mosquitto.conf"], stderr=log)

        def listening():
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return True

        assert wait_until(listening, 60)

    def reload(self):
        self.process.send_signal(signal.SIGHUP)

    def stop(self, forget=False):
        if self.process:
            self.process.terminate()
            self.process.wait()
        if forget:
            (self.folder / "mosquitto.db").unlink(missing_ok=True)


class Fleet:
    def __init__(self, site, folder):
        self.site, self.folder = site, folder / "broker"
        self.port = free_port()
        self.daemons, self.relays, self.clients, self.broker = {}, {}, [], Mosquitto(self.folder, self.port)
        self.threads = {}
        self.configure_broker()

    def configure_broker(self):
        authority = Authority.load(self.site.authority, self.site.kiosks[0].ledger.member)
        broker.write_config(authority, self.folder, ["127.0.0.1"], self.port, None)
        self.broker.confine()

    def start_broker(self):
        self.broker.start()

    def stop_broker(self, forget=False):
        self.broker.stop(forget)

    def config(self, groups=("default",)):
        return door_config(self.port, groups)

    def start(self, *devices, more="", config=None):
        for device in devices:
            self.relays[device] = self.relays.get(device) or VirtualRelay(device.folder / "relay")
            (file := device.folder / "door.toml").write_text(config or self.config() + more)
            command = [sys.executable, "-m", "edgeiris_device", "run", "--home", device.folder, "--config", file]
            with (device.folder / "log").open("a") as log:
                self.daemons[device] = subprocess.Popen(command, stdout=log, stderr=log)

    def invite(self):
        """The [fleet] section of a new invitation file."""
        file = self.folder.parent / "edgeiris.toml"
        approval.invite(self.site.kiosks[0].ledger, self.site.authority, file, "127.0.0.1", self.port, None)
        return read_config(file).fleet

    def start_thread(self, device, config=None):
        """Only the daemon's sync, in this process. It cannot take in eyes."""
        if device in self.threads:
            self.threads.pop(device).close()
        config = config or FleetConfig(broker="127.0.0.1", port=self.port)
        self.threads[device] = Sync(config, lambda: Database(device.folder), None, lambda: self.status(device))
        return self.threads[device]

    def stop(self, *devices):
        stopping = [self.daemons.pop(device) for device in devices]
        for daemon in stopping:
            daemon.terminate()
        for daemon in stopping:
            daemon.wait()

    def status(self, device):
        if sync := self.threads.get(device):
            return Status(faults=sync.health().faults, fleet=sync.status(), joining=sync.joining())
        return read_status(device.folder) or Status()

    def synced(self, *devices):
        return all((sync := self.status(device).fleet) and sync.up_to_date for device in devices)

    def client(self, device=None, topic=None, login=None, client_id=""):
        """With a device's credentials, or a login, or else the monitor's. What arrives is in `heard`."""
        context = ssl.create_default_context(cafile=self.folder / "site.crt")
        if login := login or (device and device.ledger.member.login):
            (pem := self.folder.parent / "tls.pem").write_text(certificates.pem(login.key) + login.certificate)
            context.load_cert_chain(pem)
        else:
            context.load_cert_chain(self.folder / "monitor.crt", self.folder / "monitor.key")
        self.clients.append(client := Client(CallbackAPIVersion.VERSION2, client_id, reconnect_on_failure=False))
        client.heard, subscribed = [], []
        client.on_message = lambda _, __, message: client.heard.append((message.topic, message.payload))
        client.on_subscribe = lambda *_: subscribed.append(True)
        client.tls_set_context(context)
        client.connect("127.0.0.1", self.port)
        client.loop_start()
        client.subscribe(topic or "edgeiris/none")
        client.subscribe("edgeiris/none")  # what the first is owed has come once the second is granted
        assert wait_until(lambda: len(subscribed) == 2, 20)
        return client

    def close(self):
        for client in self.clients:
            client.disconnect()
            client.loop_stop()
        self.stop(*self.daemons)
        with ThreadPoolExecutor(len(self.threads) + 1) as pool:
            list(pool.map(Sync.close, self.threads.values()))
        self.stop_broker()
        for relay in self.relays.values():
            relay.close()
