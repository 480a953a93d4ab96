"""Secrets that only one TPM 2.0 can work out. The numbers are those of the TPM 2.0 Library, parts 2 and 3.

It takes three commands, and stores nothing in the TPM. They are sent as bytes because the Python bindings have no
wheels and a terminal may lack tpm2-tools, and an offline install can supply neither.
"""

import errno
import os
import struct
import time
from functools import cache
from pathlib import Path

_NO_SESSIONS, _SESSIONS = 0x8001, 0x8002
_CREATE_PRIMARY, _HMAC, _FLUSH_CONTEXT = 0x131, 0x155, 0x165
_OWNER = 0x40000001  # the storage hierarchy, whose seed lasts until the TPM is cleared
_EMPTY_PASSWORD = struct.pack(">IIHBH", 9, 0x40000009, 0, 0, 0)
_KEYED_HASH, _HMAC_SCHEME, _SHA256 = 0x0008, 0x0005, 0x000B
# fixedTPM, fixedParent, sensitiveDataOrigin, userWithAuth and sign. With noDA, power cuts cannot lock the key out.
_ATTRIBUTES = 0x00040472
_TEMPLATE = struct.pack(">HHIHHHH", _KEYED_HASH, _SHA256, _ATTRIBUTES, 0, _HMAC_SCHEME, _SHA256, 8) + b"edgeiris"
_HEADER = struct.Struct(">HII")  # tag, size, and the command or the result
_BUSY = (0x908, 0x90A, 0x922)  # yielded, testing itself, retry
_TRIES = 20
_OWNER_HAS_A_PASSWORD = (0x9A2, 0x98E)


@cache
def derive(device: Path, salt: bytes) -> bytes:
    """32 bytes: the HMAC of `salt` under a key that never leaves the TPM. Raises `OSError`."""
    tpm = os.open(device, os.O_RDWR | os.O_NOCTTY)
    try:
        no_secret, no_outside_info, no_registers = _sized(bytes(4)), _sized(b""), bytes(4)
        wanted = no_secret + _sized(_TEMPLATE) + no_outside_info + no_registers
        key = _ask(tpm, _SESSIONS, _CREATE_PRIMARY, _OWNER.to_bytes(4, "big") + _EMPTY_PASSWORD + wanted)[:4]
        try:
            answer = _ask(tpm, _SESSIONS, _HMAC, key + _EMPTY_PASSWORD + _sized(salt) + _SHA256.to_bytes(2, "big"))
        finally:
            _ask(tpm, _NO_SESSIONS, _FLUSH_CONTEXT, key)
    finally:
        os.close(tpm)
    return answer[6:38]  # after the sizes of the parameters and of the digest


def _ask(tpm: int, tag: int, command: int, body: bytes) -> bytes:
    for _ in range(_TRIES):
        os.write(tpm, _HEADER.pack(tag, _HEADER.size + len(body), command) + body)
        answer = os.read(tpm, 4096)
        if len(answer) < _HEADER.size or _HEADER.unpack_from(answer)[1] != len(answer):
            raise OSError(errno.EIO, "it does not answer as a TPM 2.0")
        if not (result := _HEADER.unpack_from(answer)[2]):
            return answer[_HEADER.size :]
        if result not in _BUSY:
            break
        time.sleep(0.1)
    raise OSError(
        errno.EIO, "its owner has set a password" if result in _OWNER_HAS_A_PASSWORD else f"error {result:#x}"
    )


def _sized(content: bytes) -> bytes:
    return len(content).to_bytes(2, "big") + content
