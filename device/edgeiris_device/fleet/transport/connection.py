"""One TLS connection to the broker. It has no thread: its user calls `step`."""

import os
import socket
import ssl
import time
from collections import deque

from paho.mqtt.client import Client, MQTTMessageInfo, MQTTv5, MQTTv311, error_string
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from edgeiris_device.fleet.transport.broker import FROM, TO
from edgeiris_device.fleet.trust import certificates
from edgeiris_device.fleet.trust.certificates import Login

_KEEPALIVE_SECONDS = 20
_NEWER = (FROM, TO)
_MOST_READ = 500  # messages per step


class Connection:
    """Raises `OSError` once it is lost. Nothing unsent is carried over to the next, as it may be erased by then.

    With `largest`, the broker drops any longer message instead of sending it. That takes MQTT 5, under which the
    broker also says what its access list refuses: that is a `PermissionError`.

    Mosquitto, as release 0.2.0 configured it, hangs up on a message under a topic that it was not told of. So those
    are withheld until `newer_topics_at`, by the monotonic clock, or until one arrives.
    """

    def __init__(
        self, login: Login, host: str, port: int, last_will: tuple[str, bytes] | None = None, largest: int | None = None
    ) -> None:
        self._inbox: list[tuple[str, bytes]] = []
        self._unconfirmed: deque[MQTTMessageInfo] = deque()
        self._refused = False
        self.newer_topics_at = 0.0
        self._trial: list[MQTTMessageInfo] = []  # the first message under a newer topic, and the one after it
        protocol = MQTTv5 if largest else MQTTv311
        client = Client(CallbackAPIVersion.VERSION2, login.user, protocol=protocol, reconnect_on_failure=False)
        self._client = client
        client.on_message = lambda _client, _, message: self._inbox.append((message.topic, bytes(message.payload)))
        client.on_publish = lambda _client, _, _number, reason, _properties: self._note(reason)
        client.tls_set_context(_tls(login))
        if last_will:
            client.will_set(*last_will, qos=1, retain=True)
        client.max_inflight_messages_set(0)
        client.connect(host, port, _KEEPALIVE_SECONDS, properties=_limited(largest) if largest else None)
        client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # type: ignore[union-attr]

    def step(self, wait: float) -> list[tuple[str, bytes]]:
        """Send and receive. Returns the topics and payloads that came, and waits only for the first."""
        for _ in range(_MOST_READ):
            before = len(self._inbox), self.unconfirmed()
            if code := self._client.loop(wait):
                raise ConnectionError(error_string(code))
            if self._refused:
                raise PermissionError("its access list refuses this login")
            if before == (len(self._inbox), self.unconfirmed()):
                break
            wait = 0
        arrived = self._inbox
        self._inbox = []
        if self.newer_topics_at and any(topic.startswith(_NEWER) for topic, _ in arrived):
            self.newer_topics_at = 0.0
        return arrived

    def fell_at_newer_topic(self) -> bool:
        """Once it is lost: whether the broker took nothing after the first message under one."""
        return bool(self._trial) and not any(sent.is_published() for sent in self._trial[1:])

    def settle(self) -> list[tuple[str, bytes]]:
        """Wait until the broker has all that was published. Returns what came meanwhile."""
        deadline = time.monotonic() + _KEEPALIVE_SECONDS
        arrived = []
        while self.unconfirmed():
            if time.monotonic() > deadline:
                raise TimeoutError("it does not answer")
            arrived += self.step(1)
        return arrived

    def publish(self, topic: str, payload: bytes, retain: bool = True) -> MQTTMessageInfo:
        if (newer := topic.startswith(_NEWER)) and time.monotonic() < self.newer_topics_at:
            return MQTTMessageInfo(0)
        sent = self._client.publish(topic, payload, 1, retain)
        if sent.rc:
            raise ConnectionError(error_string(sent.rc))
        if len(self._trial) == 1 or (newer and not self._trial):
            self._trial.append(sent)
        self._unconfirmed.append(sent)
        return sent

    def unconfirmed(self) -> int:
        while self._unconfirmed and self._unconfirmed[0].is_published():
            self._unconfirmed.popleft()
        return len(self._unconfirmed)

    def subscribe(self, *topics: str) -> None:
        """Their retained messages come first, in the order of the topics."""
        self._client.subscribe([(topic, 0) for topic in topics])

    def unsubscribe(self, topic: str) -> None:
        self._client.unsubscribe(topic)

    def close(self) -> None:
        """Sends no DISCONNECT, so that the broker publishes the last will."""
        if link := self._client.socket():
            link.close()

    def _note(self, reason: ReasonCode) -> None:
        self._refused |= reason.is_failure


def _limited(largest: int) -> Properties:
    properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
    properties.MaximumPacketSize = largest
    return properties


def _tls(login: Login) -> ssl.SSLContext:
    context = ssl.create_default_context(cadata=login.authority)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    with open(os.memfd_create("key"), "w") as file:  # OpenSSL wants a file, and the key must not reach the disk
        file.write(certificates.pem(login.key) + login.certificate)
        file.flush()
        context.load_cert_chain(f"/proc/self/fd/{file.fileno()}")
    return context
