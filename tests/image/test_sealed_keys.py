"""The keys, behind the kernel's TPM resource manager and the unit's device policy. swtpm is the chip."""

import subprocess
from contextlib import contextmanager

from tests.image.board import until
from tests.image.conftest import door_config
from tests.image.terminal import GRANTED, ON_BOARD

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


@contextmanager
def powered(terminal, chip):
    (state := terminal.folder / chip).mkdir(exist_ok=True)
    (socket := terminal.folder / "tpm.sock").unlink(missing_ok=True)
    command = f"swtpm socket --tpm2 --tpmstate dir={state} --server type=unixio,path={socket} --flags not-need-init"
    with subprocess.Popen(command.split()) as swtpm:
        try:
            until(socket.exists, 30, 0.1)
            terminal.power_on()
            yield
        finally:
            terminal.cut_power()
            swtpm.kill()


def test_a_sealed_key_outlives_a_power_cut_and_opens_with_no_other_tpm(flash):
    terminal = flash(door_config(), options=PORT.split())
    terminal.plug_relay()
    terminal.plug_camera()
    with powered(terminal, "chip"):
        terminal.wait_until_working()
        terminal.shell("cat >/var/tpm_bridge.py", (ON_BOARD / "tpm_bridge.py").read_bytes())
        terminal.shell("cat >/etc/systemd/system/tpm.service", BRIDGE.encode())
        terminal.shell("systemctl enable --now tpm; sync; systemctl restart edgeiris")
        until(lambda: b"sealed to a TPM" in terminal.attempt("head -1 /var/lib/edgeiris/gallery.key").stdout)
        terminal.enrol("ann", 1)
    with powered(terminal, "chip"):
        assert terminal.visit(1) == GRANTED
        print(terminal.shell("edgeiris doctor"))
    with powered(terminal, "another-chip"):
        until(lambda: b"sealed to another" in terminal.attempt("edgeiris list").stderr, 600)
        assert not terminal.relay.on
