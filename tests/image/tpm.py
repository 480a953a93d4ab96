"""A terminal with a TPM. swtpm is the chip, behind the kernel's resource manager and the unit's device policy."""

import subprocess

from tests.image.board import until
from tests.image.terminal import ON_BOARD, Terminal

PORT = "-device virtio-serial-pci -chardev socket,id=tpm,path=tpm.sock -device virtserialport,chardev=tpm,name=tpm"
BRIDGE = """[Service]
ExecStartPre=/usr/sbin/modprobe tpm_vtpm_proxy
ExecStartPre=/bin/sh -c 'until [ -e /dev/virtio-ports/tpm ]; do sleep 1; done'
ExecStart=/usr/bin/python3 /var/tpm_bridge.py
ExecStartPost=/bin/sh -c 'until [ -e /dev/tpmrm0 ]; do sleep 1; done; udevadm settle'
[Unit]
Before=edgeiris.service
[Install]
WantedBy=multi-user.target
"""


class TpmTerminal(Terminal):
    _chip = None

    def __init__(self, *arguments):
        super().__init__(*arguments, options=PORT.split())

    def power_on(self):
        (socket := self.folder / "tpm.sock").unlink(missing_ok=True)
        command = f"swtpm socket --tpm2 --tpmstate dir={self.folder} --server type=unixio,path={socket}"
        self._chip = subprocess.Popen([*command.split(), "--flags", "not-need-init"])
        until(socket.exists, 30, 0.1)
        super().power_on()

    def cut_power(self):
        super().cut_power()
        if self._chip:
            self._chip.kill()
            self._chip.wait()

    def fit_tpm(self):
        self.shell("cat >/var/tpm_bridge.py", (ON_BOARD / "tpm_bridge.py").read_bytes())
        self.shell("cat >/etc/systemd/system/tpm.service && systemctl enable --now tpm && sync", BRIDGE.encode())
