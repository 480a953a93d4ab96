"""Debian's kernel has no driver for QEMU's TPM, so this joins its vtpm proxy to a serial port."""

import fcntl
import os
import struct

NEW_DEVICE, TPM2 = 0xC014A100, 1
SET_LOCALITY = bytes.fromhex("20001000")  # the proxy's own command, which no TPM knows
SUCCESS = bytes.fromhex("80010000000a00000000")

request = bytearray(struct.pack("5I", TPM2, 0, 0, 0, 0))
fcntl.ioctl(os.open("/dev/vtpmx", os.O_RDWR), NEW_DEVICE, request)
kernel = struct.unpack("5I", request)[2]
chip = os.open("/dev/virtio-ports/tpm", os.O_RDWR)
while command := os.read(kernel, 4096):
    reply = SUCCESS
    if command[6:10] != SET_LOCALITY:
        os.write(chip, command)
        reply = os.read(chip, 4096)
        while len(reply) < max(6, int.from_bytes(reply[2:6], "big")):
            reply += os.read(chip, 4096)
    os.write(kernel, reply)
