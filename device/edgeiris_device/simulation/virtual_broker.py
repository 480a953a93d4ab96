"""As much of an MQTT 3.1.1 broker as paired devices use, so that the demo needs no Mosquitto. It has no access list."""

import asyncio
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from paho.mqtt.client import topic_matches_sub

_CONNECT, _PUBLISH, _SUBSCRIBE, _UNSUBSCRIBE, _PING = 1, 3, 8, 10, 12
_RETAIN = 1


@contextmanager
def virtual_broker(listener: socket.socket, folder: Path) -> Iterator[None]:
    """`folder` holds the certificates that `fleet broker` wrote."""
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=folder / "site.crt")
    tls.load_cert_chain(folder / "broker.crt", folder / "broker.key")
    tls.verify_mode = ssl.CERT_REQUIRED
    closing = threading.Event()

    async def serve() -> None:
        server = await asyncio.start_server(_Broker().serve, sock=listener, ssl=tls)
        await asyncio.to_thread(closing.wait)
        server.close()

    thread = threading.Thread(target=asyncio.run, args=[serve()], name="edgeiris-broker")
    thread.start()
    try:
        yield
    finally:
        closing.set()
        thread.join()


class _Broker:
    def __init__(self) -> None:
        self._retained: dict[str, bytes] = {}
        self._filters: dict[asyncio.StreamWriter, set[str]] = {}

    async def serve(self, reader: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
        self._filters[client] = set()
        with suppress(OSError, EOFError, asyncio.CancelledError):
            while True:
                first, size, shift = (await reader.readexactly(1))[0], 0, 0
                while (digit := (await reader.readexactly(1))[0]) & 0x80:
                    size, shift = size | (digit & 0x7F) << shift, shift + 7
                self._take(client, first, await reader.readexactly(size | digit << shift))
        del self._filters[client]
        client.close()

    def _take(self, client: asyncio.StreamWriter, first: int, body: bytes) -> None:
        kind = first >> 4
        if kind == _CONNECT:
            client.write(_packet(0x20, b"\0\0"))
        elif kind == _PING:
            client.write(_packet(0xD0, b""))
        elif kind == _PUBLISH:
            topic, payload = _text(body)
            if first & 0x06:  # it is to be acknowledged, by its number
                client.write(_packet(0x40, payload[:2]))
                payload = payload[2:]
            if first & _RETAIN:
                self._retained[topic] = payload
            for other, filters in self._filters.items():
                if any(topic_matches_sub(own, topic) for own in filters):
                    other.write(_message(topic, payload, 0))
        elif kind == _UNSUBSCRIBE:
            self._filters[client].discard(_text(body[2:])[0])
            client.write(_packet(0xB0, body[:2]))
        elif kind == _SUBSCRIBE:
            self._subscribe(client, body[:2], body[2:])

    def _subscribe(self, client: asyncio.StreamWriter, number: bytes, rest: bytes) -> None:
        filters = []
        while rest:
            own, rest = _text(rest)
            filters.append(own)
            rest = rest[1:]
        self._filters[client].update(filters)
        client.write(_packet(0x90, number + bytes(len(filters))))
        for own in filters:
            for topic, payload in self._retained.items():
                if payload and topic_matches_sub(own, topic):
                    client.write(_message(topic, payload, _RETAIN))


def _text(body: bytes) -> tuple[str, bytes]:
    end = 2 + int.from_bytes(body[:2], "big")
    return body[2:end].decode(), body[end:]


def _message(topic: str, payload: bytes, flags: int) -> bytes:
    return _packet(_PUBLISH << 4 | flags, len(topic.encode()).to_bytes(2, "big") + topic.encode() + payload)


def _packet(first: int, body: bytes) -> bytes:
    head, size = [first], len(body)
    while size > 0x7F:
        head.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes([*head, size]) + body
