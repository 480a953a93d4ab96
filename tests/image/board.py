"""An emulated Arm board with the image on its disk. Its network ends inside QEMU, but for the broker's port."""

import json
import shlex
import socket
import subprocess
import time
from contextlib import suppress

from edgeiris.errors import EdgeIrisError
from edgeiris_device.daemon.control import ask
from tests.device.fleet.rig import free_port

FIRMWARE = "/usr/share/qemu-efi-aarch64/QEMU_EFI.fd"
MACHINE = "virt,acpi=off"  # the GPIO chip is in the device tree alone
QUICK = b"options norandmaps kpti=off\n"  # or QEMU translates each process anew, and empties its TLB at each call
# The board's clock counts its instructions, 2 ns each, so the door's deadlines hold however slow this machine is.
ONE_STEADY_CORE = "-smp 1 -icount shift=1"
BROKER, GATEWAY = "10.0.2.100", "10.0.2.2"  # as the board sees them
PORTS = ("relay", "camera")


def until(condition, seconds=900, pause=1.0):
    """The limits are long, as they only end a test that has failed."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(pause)
    return result


def run(*command, **options):
    return subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE, **options).stdout


class Board:
    def __init__(self, folder, image, key, options=(), broker_port=None, cores=ONE_STEADY_CORE):
        """`image` is left as it is. `key` is the private SSH key that the board's setup file names."""
        self.folder, self.key, self.options, self.broker_port = folder, key, list(options), broker_port
        self.cores = cores
        self.disk = folder / "disk.qcow2"
        self.devices = {}  # what is plugged in, by port
        self._qemu = self._login = None
        (folder / "run").mkdir()
        run("qemu-img", "create", "-f", "qcow2", "-F", "raw", "-b", image, self.disk, "8G")

    def write_boot_partition(self, image, setup):
        """Put a setup file there, if there is one, and kernel options that spare the emulator half of its work."""
        run(
            "dd",
            f"if={image}",
            f"of={(copy := self.folder / 'boot.vfat')}",
            "bs=1M",
            "skip=1",
            "count=256",
            "status=none",
        )
        entry = "::loader/entries/edgeiris.conf"
        run("mcopy", "-o", "-i", copy, "-", entry, input=run("mtype", "-i", copy, entry) + QUICK)
        if setup:
            run("mcopy", "-i", copy, "-", "::edgeiris.toml", input=setup.encode())
        run("qemu-io", "-c", f"write -s {copy} 1M 256M", self.disk)
        copy.unlink()

    def power_on(self):
        self._ssh_port = free_port()
        network = f"user,id=wire,restrict=on,ipv6=off,hostfwd=tcp:127.0.0.1:{self._ssh_port}-:22"
        if self.broker_port:
            network += (
                f",guestfwd=tcp:{BROKER}:{self.broker_port}-cmd:socat -lf/dev/null - TCP:127.0.0.1:{self.broker_port}"
            )
        command = f"""qemu-system-aarch64 -M {MACHINE} -cpu cortex-a72 {self.cores} -m 3072
            -bios {FIRMWARE} -display none
            -drive if=virtio,file=disk.qcow2 -device virtio-rng-pci -device qemu-xhci -device i6300esb
            -netdev '{network}' -device virtio-net-pci,netdev=wire,romfile=
            -chardev file,id=console,path=console.log,append=on -serial chardev:console -qmp unix:qmp,server,nowait"""
        for port in PORTS:
            command += f" -chardev socket,id={port},path={port}.usb,server=on,wait=off -device usb-redir,chardev={port}"
        (self.folder / "qmp").unlink(missing_ok=True)
        self._qemu = subprocess.Popen(shlex.split(command) + self.options, cwd=self.folder, stdin=subprocess.DEVNULL)
        until((self.folder / "qmp").exists, 30, 0.1)
        self.monitor("query-status")
        for port, device in self.devices.items():
            device.plug(self.folder / f"{port}.usb")

    def cut_power(self):
        """QEMU dies with whatever the board had not yet flushed."""
        if self._qemu:
            self._qemu.kill()
            self._qemu.wait()
            self._qemu = None
        self.log_out()
        for device in self.devices.values():
            device.unplug()

    def plug(self, port, device):
        self.devices[port] = device
        if self._qemu:
            device.plug(self.folder / f"{port}.usb")

    def unplug(self, port):
        self.devices.pop(port).unplug()

    def plug_stick(self, file):
        self.monitor(
            "human-monitor-command", **{"command-line": f"drive_add 0 if=none,id=stick,format=raw,file={file}"}
        )
        self.monitor("device_add", driver="usb-storage", id="stick", drive="stick", removable=True)

    def pull_stick(self):
        self.monitor("device_del", id="stick")
        until(lambda: all(disk["device"] != "stick" for disk in self.monitor("query-block")))

    def monitor(self, command, **arguments):
        with socket.socket(socket.AF_UNIX) as link:
            link.connect(str(self.folder / "qmp"))
            for request in ({"execute": "qmp_capabilities"}, {"execute": command, "arguments": arguments}):
                link.sendall(json.dumps(request).encode())
            replies = (said for said in map(json.loads, link.makefile()) if said.keys() & {"return", "error"})
            next(replies)
            reply = next(replies)
        assert "return" in reply, reply
        return reply["return"]

    def console(self):
        return (self.folder / "console.log").read_text(errors="replace")

    def ssh(self, command):
        """Commands share one login, which also brings the daemon's socket here: a new one costs the board seconds."""
        options = ("BatchMode=yes", "StrictHostKeyChecking=accept-new", "LogLevel=ERROR", "ConnectTimeout=30")
        options += (f"UserKnownHostsFile={self.folder}/known", "HostKeyAlias=board", f"ControlPath={self.folder}/login")
        login = ["ssh", "-F", "none", "-i", str(self.key), "-p", str(self._ssh_port), "root@127.0.0.1"]
        login += [f"-o{option}" for option in options]
        if not self._login or self._login.poll() is not None:
            for stale in ("login", "run/status.sock"):
                (self.folder / stale).unlink(missing_ok=True)
            forward = f"-L{self.folder}/run/status.sock:/var/lib/edgeiris/run/status.sock"
            self._login = subprocess.Popen(
                [*login, "-MN", forward], stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
            until(lambda: (self.folder / "login").exists() or self._login.poll() is not None, 120, 0.1)
        return [*login, "-oProxyCommand=false", command]

    def log_out(self):
        if self._login:
            self._login.kill()
            self._login.wait()

    def attempt(self, command, given=b"", seconds=900):
        return subprocess.run(self.ssh(command), input=given, capture_output=True, timeout=seconds)

    def shell(self, command, given=b"", seconds=900):
        done = self.attempt(command, given, seconds)
        assert done.returncode == 0, (done.stdout + done.stderr).decode()[-5000:]
        return done.stdout.decode().strip()

    def start(self, command):
        return subprocess.Popen(self.ssh(command), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True)

    def boot_id(self):
        """None while it does not answer."""
        return self.attempt("cat /proc/sys/kernel/random/boot_id").stdout or None

    def status(self):
        """None while it or its daemon does not answer."""
        self.ssh("true")
        with suppress(EdgeIrisError):
            return ask(self.folder, "status")

    def wait_for(self, condition, seconds=900):
        """Until the daemon's status meets the condition."""
        seen = [None]

        def met():
            seen[0] = self.status()
            return seen[0] and condition(seen[0]) and seen[0]

        try:
            return until(met, seconds)
        except AssertionError:
            journal = self.attempt("journalctl -b -n 40 -u 'edgeiris*'").stdout.decode()
            raise AssertionError(f"{seen[0]}\n{journal or self.console()[-3000:]}") from None

    def wait_until_working(self):
        return self.wait_for(lambda status: status["frames"] and status["backend"] and not status["faults"])
