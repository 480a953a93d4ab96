"""Tell another system of faults and alarms, in order and at least once.

A fault is a condition, so it is read from the status, which a door sends even while it cannot write its log. An alarm
may last a moment or fall in an outage, so it is read from the logs.
"""

import hashlib
import hmac
import html
import json
import secrets
import ssl
import time
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import datetime, timezone
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any, TypedDict
from urllib.parse import urlsplit

from edgeiris.errors import EdgeIrisError, StorageError
from edgeiris.storage.database import Database
from edgeiris.storage.settings import Setting
from edgeiris_device.config.webhook import WebhookConfig
from edgeiris_device.daemon.status import Problem, Status
from edgeiris_device.fleet.doors.problems import site_problems
from edgeiris_device.fleet.logs.arrivals import arrived

_STEP_SECONDS = 0.5
_ANSWER_SECONDS = 10.0
_STORE_SECONDS = 600.0
# A fault is told once it has lasted so long, and its end once it has stayed away so long: a loose plug is one fault.
_BEGUN_SECONDS, _OVER_SECONDS = 5.0, 30.0
_MOST_WAITING = 1000
_LONGEST_REASON = 500
_WORDS = {"fault": "fault in {}", "recovered": "{} works again", "alarm": "alarm: {}", "alarm_cleared": "{} is over"}

Message = dict[str, Any]


class _State(TypedDict):
    address: str  # a digest
    since: str  # when it was set
    cursor: list[int] | None
    told: list[str]  # the problems whose end is still to be told
    waiting: list[Message]


_STATE = Setting[_State | None]("webhook", None)


class Webhook:
    def __init__(
        self, config: WebhookConfig, status: Callable[[], Status], clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._config, self._status, self._clock = config, status, clock
        self._state: _State | None = None
        self._unstored = False
        self._store_at = 0.0
        self._differs_since: dict[str, float] = {}  # of each problem that is not as it was told
        self._stopped = False

    def step(self, database: Database) -> float:
        state = self._state = self._state or self._load(database)
        self._note_problems(state, site_problems(self._status(), database))
        more_is_logged = self._note_alarms(state, database)
        if (surplus := len(state["waiting"]) - _MOST_WAITING) > 0:
            lost = sum(own.get("count", 1) for own in state["waiting"][: surplus + 1])
            notice = _message("dropped", None, f"{lost:,} messages could not be delivered; see the audit log")
            state["waiting"][: surplus + 1] = [notice | {"count": lost}]
        # Every entry at any door moves the cursor, which alone is seldom worth a write to the disk.
        if state["waiting"] or (more_is_logged and self._clock() > self._store_at):
            self._unstored, self._store_at = True, self._clock() + _STORE_SECONDS
        try:
            while state["waiting"] and not self._stopped:
                self._post(state["waiting"][0])
                del state["waiting"][0]
        finally:
            self._store(state, database)
        return 0 if more_is_logged else _STEP_SECONDS

    def stop(self) -> None:
        self._stopped = True

    def _load(self, database: Database) -> _State:
        address = hashlib.sha256(self._config.url.encode()).hexdigest()
        if (stored := database.setting(_STATE)) and stored["address"] == address:
            return stored
        greeting = _message("connected", None, "faults and alarms will be told here")
        return _State(address=address, since=greeting["time"], cursor=None, told=[], waiting=[greeting])

    def _store(self, state: _State, database: Database) -> None:
        """A full disk is among the things to tell, so it must not end the telling."""
        if self._unstored and not self._stopped:
            with suppress(StorageError):
                database.set_setting(_STATE, state)
                self._unstored = False

    def _note_problems(self, state: _State, problems: tuple[Problem, ...]) -> None:
        present = {
            json.dumps([own.device, own.kind, own.part]): own
            for own in problems
            if (own.kind == "fault" and own.part != "webhook") or not own.sends_log
        }
        now = self._clock()
        self._differs_since = {key: self._differs_since.get(key, now) for key in sorted(present.keys() ^ state["told"])}
        for key, since in list(self._differs_since.items()):
            device, kind, part = json.loads(key)
            if key in present and (kind == "alarm" or now - since >= _BEGUN_SECONDS):
                state["told"].append(key)
                state["waiting"].append(_about(kind, device, part, present[key].text if kind == "fault" else None))
            elif key not in present and now - since >= _OVER_SECONDS:
                state["told"].remove(key)
                state["waiting"].append(_about("recovered" if kind == "fault" else "alarm_cleared", device, part))
            else:
                continue
            del self._differs_since[key]

    def _note_alarms(self, state: _State, database: Database) -> bool:
        """True if there may be more."""
        before = state["cursor"]
        records, state["cursor"] = arrived(database, before, ("alarm", "alarm_cleared"))
        state["waiting"] += [
            _about(own["event"], own["door"], str(own.get("alarm"))) | {"time": own["time"]}
            for own in records
            if own["time"] >= state["since"] or own.get("time_doubted")  # a door begins by sending all of its past
        ]
        return state["cursor"] != before

    def _post(self, message: Message) -> None:
        """It follows no redirect, and takes no proxy."""
        config, url, body = self._config, urlsplit(self._config.url), json.dumps(message).encode()
        headers = {"Content-Type": "application/json", "User-Agent": "edgeiris"}
        if config.secret:
            headers["X-Edgeiris-Signature"] = f"sha256={hmac.digest(config.secret.encode(), body, 'sha256').hex()}"
        try:
            link = HTTPConnection(url.netloc, timeout=_ANSWER_SECONDS)
            if url.scheme == "https":
                trusted = ssl.create_default_context(cafile=config.authority)
                link = HTTPSConnection(url.netloc, timeout=_ANSWER_SECONDS, context=trusted)
            with closing(link):
                link.request("POST", f"{url.path}?{url.query}" if url.query else url.path, body, headers)
                status = link.getresponse().status
        except (OSError, HTTPException) as error:
            raise EdgeIrisError(f"{config.host} cannot be told of faults and alarms: {error}") from None
        if not 200 <= status < 300:
            raise EdgeIrisError(f"{config.host} answers with status {status}; check webhook.url")


def _about(event: str, device: str | None, part: str, reason: str | None = None) -> Message:
    reason = reason and reason[:_LONGEST_REASON]
    text = _WORDS[event].format(part.replace("_", " ")) + (f": {reason}" if reason else "")
    return _message(event, device, text) | {"part": part, "reason": reason}


def _message(event: str, device: str | None, text: str) -> Message:
    # Chat programs show `text`, and would take <…> for a link and @ for a call to everybody.
    shown = html.escape(f"{device or 'edgeiris'}: {text}", quote=False).replace("@", "@\N{ZERO WIDTH SPACE}")
    now = datetime.now(timezone.utc).isoformat(timespec="milliseconds")
    return {"id": secrets.token_hex(8), "time": now, "event": event, "device": device, "text": shown}
