"""The independent `osdp` control panel on a port: osdp_panel.py PORT BAUD KEY ADDRESS…

It prints what each reader tells it, and takes orders on stdin. It shares its module name with libosdp, so it runs in a
process of its own.
"""

import logging
import os
import sys
from datetime import timedelta

import osdp
from osdp._bus import Bus
from osdp._secure_channel import SecureChannel

port, baud, key, *addresses = sys.argv[1:]
logging.disable()
SecureChannel.calculate_scbk = lambda self: bytes.fromhex(key)
Bus.idle_line_delay = timedelta(seconds=20 / int(baud))  # the standard's two characters, in place of 160


def say(*words):
    os.write(1, " ".join(map(str, words)).encode() + b"\n")


class Line(osdp.SerialPortOsdpConnection):
    def open(self):
        super().open()
        self.serial_port.timeout = 0.2  # the standard's wait for a reply, in place of 2 s

    def write(self, command):
        self.serial_port.reset_input_buffer()  # a late reply is not the next reader's
        super().write(command)


class Panel(osdp.ControlPanel):
    def on_reply_received(self, reply):
        if reply.type.name == "InitialRMac":
            say(reply.address, "secure")
        super().on_reply_received(reply)

    def on_raw_card_data_reply_received(self, address, card):
        say(address, "card", card.bit_count, bytes(card.data).hex())

    def on_local_status_report_reply_received(self, address, status):
        say(address, "tamper", status.tamper)

    def on_nak_reply_received(self, address, nak):
        device = self._buses[bus]._configured_devices[address]
        if device.is_security_established or nak.error_code.name == "UnexpectedSequenceNumber":
            connect(address)  # this panel does not start a lost session afresh by itself


def connect(address):
    panel.add_device(bus, address, True, key != "none")


ORDERS = {
    "connect": connect,
    "serial": lambda address: say(address, "serial", panel.id_report(bus, address).serial_number),
    "lstat": lambda address: say(address, "lstat", panel.local_status(bus, address).tamper),
    "rstat": lambda address: say(address, "rstat", *(one.name for one in panel.reader_status(bus, address).statuses)),
    "keyset": lambda address: say(
        address, "keyset", panel.send_command(bus, osdp.KeySetCommand(address, b"k" * 16)).type.name
    ),
}
panel = Panel(bytes(16))
bus = panel.start_connection(Line(port, int(baud)))
for address in addresses:
    connect(int(address))
for order, address in map(str.split, sys.stdin):
    try:
        ORDERS[order](int(address))
    except TimeoutError:
        say(address, order, "unanswered")
os._exit(0)
