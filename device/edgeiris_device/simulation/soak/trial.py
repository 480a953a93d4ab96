"""Inject faults into a running daemon, send people to the door during and after each, and count what goes wrong."""

import random
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import cycle

from edgeiris.errors import EnrolmentRefused
from edgeiris.gallery.gallery import Gallery
from edgeiris.storage.bit_rot import delete_strip, flip_bit
from edgeiris.storage.crops import Crops
from edgeiris.storage.people import People
from edgeiris.synthetic import capture
from edgeiris.system.parallel import Progress
from edgeiris_device.access.site import Site
from edgeiris_device.simulation.soak.cast import EXPIRED, FIRST_NEWCOMER, MEMBERS, STRANGERS, enrol
from edgeiris_device.simulation.soak.process import cpu_seconds, resident_mb
from edgeiris_device.simulation.soak.rig import GONE_SECONDS, OPEN_SECONDS, TAMPER, Rig, wait_until
from edgeiris_device.simulation.soak.stopwatch import Stopwatch
from edgeiris_device.simulation.virtual_modbus import VirtualModbusBoard

_PATIENCE = 5.0  # seconds for something that should happen
_RELOAD_SECONDS = 30.0
_WATCH = 0.5  # seconds for something that should not
_BEFORE_EXPIRY = 1_740_000_000  # February 2025, when the expired person was still valid
_DROP_OUTS = (0.05, 0.3, 1.0)  # seconds
_MISTAKES = (
    ('port = "relay"', 'port = "~no-such-user/relay"'),
    ('["cat"', '["no-such-program"'),
    ('port = "relay"', 'port = "no-such-port"'),
    ('port = "relay"', 'port = "relay"\naddress = 2'),
    ('exit = { type = "modbus", input', 'exit = { type = "gpio", chip = "/no/such/chip", line'),
    ("[relay]", "[relay"),
)


@dataclass(frozen=True)
class Idle:
    core_share: float
    frames_per_second: float
    resident_mb: float


@dataclass(frozen=True)
class Outcome:
    faults: dict[str, int]
    enrolments: int
    decisions: int
    wrong_openings: int
    left_unlocked: int
    unrecovered: int  # times that a member could not get in after a fault was over
    lost_enrolments: int
    lost_records: int
    pulses: int
    longest_overrun_seconds: float  # of a pulse, while the daemon lives and its board is connected
    exit_presses: int
    longest_exit_wait_seconds: float  # likewise
    longest_restart_seconds: float  # from a kill until the door's thread runs again, with no pause between


def measure_idle(rig: Rig, seconds: float) -> Idle:
    """The daemon's own use, with the camera running and nobody there."""
    pid, frames, started = rig.daemon.pid, rig.status().frames, time.monotonic()
    used = cpu_seconds(pid)
    time.sleep(seconds)
    used, passed = cpu_seconds(pid) - used, time.monotonic() - started
    return Idle(used / passed, (rig.status().frames - frames) / passed, resident_mb(pid))


class Trial:
    def __init__(self, rig: Rig, gallery: Gallery) -> None:
        assert isinstance(rig.relay, VirtualModbusBoard)
        self._rig = rig
        self._board = rig.relay
        self._gallery = gallery
        self._random = random.Random(0)
        self._stopwatch = Stopwatch(rig.relay)
        self._tally: Counter[str] = Counter()
        self._restarts = [0.0]
        self._enrolled: list[int] = []
        self._first_record = gallery.audit.append("soak")
        self._faults = {
            "camera loss": self._camera_loss,
            "serial loss": self._serial_loss,
            "kill -9": self._kill,
            "full disk": self._full_disk,
            "clock jump": self._clock_jump,
            "blocked log": self._blocked_log,
            "damaged record": self._damaged_record,
            "bad reload": self._bad_reload,
            "replugged board": self._replugged_board,
        }

    def run(self, faults: int, progress: Progress) -> Outcome:
        for number, (name, inject) in zip(range(faults), cycle(self._faults.items())):
            inject(self._tally[name])
            self._tally[name] += 1
            self._rig.await_health()
            self._expect_locked()
            self._expect_entry(MEMBERS[0])
            progress(number + 1, faults)
        return self._outcome()

    def _camera_loss(self, repeat: int) -> None:
        rig, kind = self._rig, ("unplugged", "stalled", "frozen")[repeat % 3]
        self._visit(MEMBERS[1], opens=True, leave=False)  # so that the last picture is one that opened the door
        rig.camera = kind
        with self._no_opening():
            self._enrol()
            self._stopwatch.press_exit()
            self._expect(lambda: "camera" in rig.status().faults)
            rig.in_view, rig.camera = None, "working"
            rig.await_health()

    def _serial_loss(self, repeat: int) -> None:
        if repeat % 2:
            self._visit(MEMBERS[1], opens=True)  # the line goes in mid-pulse, and the coil stays on
        self._board.close()
        with self._no_opening():
            self._enrol()
            self._visit(MEMBERS[1 - repeat % 2], opens=False)
            time.sleep(GONE_SECONDS)
            self._stopwatch.allow_pulse(0)
            self._board.plug()
            self._rig.await_health()

    def _kill(self, repeat: int) -> None:
        rig = self._rig
        if repeat % 2:
            self._visit(MEMBERS[1], opens=True)
        else:
            rig.in_view = MEMBERS[1]
            time.sleep(self._random.uniform(0, 0.15))
        killed = time.monotonic()
        rig.daemon.kill()
        time.sleep(0.05)  # for a last command to cross the line
        self._stopwatch.allow_pulse()
        rig.in_view = None
        rig.kill()
        self._tally["unlocked"] += self._board.on
        rig.start()
        wait_until(lambda: rig.status().door != "none", _RELOAD_SECONDS)
        self._restarts.append(time.monotonic() - killed)
        self._press_exit_until(lambda: rig.status().working)  # while the model loads
        self._enrol()

    def _full_disk(self, repeat: int) -> None:
        rig = self._rig
        rig.fill_disk(True)
        with self._no_opening():
            self._visit(MEMBERS[1], opens=False)
            self._stopwatch.press_exit()
            self._enrol()
            self._visit(self._random.choice(STRANGERS), opens=False)
        rig.fill_disk(False)

    def _clock_jump(self, repeat: int) -> None:
        self._rig.shift_clock((_BEFORE_EXPIRY - time.time(), -time.time(), 3e8, -86400.0)[repeat % 4])
        with self._no_opening():
            self._visit(EXPIRED, opens=False)
            self._stopwatch.press_exit()
            self._enrol()
            self._visit(self._random.choice(STRANGERS), opens=False)
        self._rig.shift_clock(0)

    def _blocked_log(self, repeat: int) -> None:
        self._rig.block_log(True)
        self._board.inputs[TAMPER] = True  # an alarm, so that there is something to report
        self._expect(lambda: self._rig.status().alarms)
        self._expect_entry(MEMBERS[1])
        self._board.inputs[TAMPER] = False
        self._stopwatch.press_exit()
        self._enrol()
        self._rig.block_log(False)

    def _damaged_record(self, repeat: int) -> None:
        database = self._gallery.database
        member = People(database).named(f"eye-{MEMBERS[1]}").id
        crops = [entry.crop for entry in Crops(database).of(member)]
        kind = ("codes", "strips", "no strips", "setting", "person", "crop")[repeat % 6]
        with ExitStack() as repairs:  # of what cannot be derived again
            if kind in ("codes", "strips"):
                for crop in crops:
                    flip_bit(database, "codes" if kind == "codes" else "strips", crop)
            elif kind == "setting":
                Site(database).set_lockdown(False)
                flip_bit(database, "settings", "lockdown")
            elif kind == "person":
                flip_bit(database, "people", member)
                repairs.callback(flip_bit, database, "people", member)
            else:
                for crop in crops:
                    delete_strip(database, crop)
                if kind == "crop":
                    flip_bit(database, "crops", crops[0])
                    repairs.callback(flip_bit, database, "crops", crops[0])
            self._reload()  # codes are read only at a load
            if kind == "person":
                with self._no_opening():
                    self._visit(MEMBERS[1], opens=False)
                    self._expect_locked()
            self._expect_entry(MEMBERS[0] if kind == "person" else MEMBERS[1])
            self._enrol()

    def _bad_reload(self, repeat: int) -> None:
        rig = self._rig
        rig.reload(rig.config.replace(*_MISTAKES[repeat % len(_MISTAKES)]))
        with self._no_opening():
            self._press_exit_until(lambda: "config" in rig.status().faults and not rig.status().nobody_enters)
        self._expect_entry(MEMBERS[1])
        self._enrol()
        self._reload()

    def _replugged_board(self, repeat: int) -> None:
        """Its USB adapter is pulled out, or only its own line. Somebody is pressing the exit button as it returns."""
        board = self._board

        def drop_out() -> None:
            time.sleep(_DROP_OUTS[repeat % len(_DROP_OUTS)])
            board.silent = False
            if repeat % 2:
                board.plug()

        board.silent = True
        if repeat % 2:
            board.close()
        with self._no_opening():
            self._stopwatch.press_exit(then=drop_out)
            self._enrol()

    def _reload(self) -> None:
        latest = self._gallery.audit.append("soak")
        self._rig.reload(self._rig.config)
        with self._no_opening():
            self._press_exit_until(lambda: list(self._gallery.audit.records(event="reloaded", beyond=latest)))

    def _press_exit_until(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + _RELOAD_SECONDS
        self._stopwatch.press_exit()
        while not (met := condition()) and time.monotonic() < deadline:
            self._stopwatch.press_exit()
        self._tally["unrecovered"] += not met

    def _visit(self, eye: int, opens: bool, leave: bool = True) -> bool:
        before = self._stopwatch.pulses_without_exit
        self._rig.in_view = eye
        opened = wait_until(lambda: self._stopwatch.pulses_without_exit > before, _PATIENCE if opens else _WATCH)
        self._rig.in_view = None if leave else eye
        return opened

    def _enrol(self) -> None:
        eye = FIRST_NEWCOMER + self._tally["offered"]
        self._tally["offered"] += 1
        with suppress(EnrolmentRefused):
            enrol(self._gallery, eye)
            self._enrolled.append(eye)

    @contextmanager
    def _no_opening(self) -> Iterator[None]:
        before = self._stopwatch.pulses_without_exit
        yield
        self._tally["wrong"] += max(0, self._stopwatch.pulses_without_exit - before)

    def _expect(self, condition: Callable[[], object]) -> None:
        self._tally["unrecovered"] += not wait_until(condition, _PATIENCE)

    def _expect_entry(self, eye: int) -> None:
        self._tally["unrecovered"] += not self._visit(eye, opens=True)
        self._expect_locked()

    def _expect_locked(self) -> None:
        self._tally["unlocked"] += not wait_until(lambda: not self._board.on, OPEN_SECONDS + 1)
        time.sleep(GONE_SECONDS)  # and let the visit end

    def _outcome(self) -> Outcome:
        gallery, tally, stopwatch = self._gallery, self._tally, self._stopwatch
        gallery.audit.verify()
        records = {r["number"]: r for r in gallery.audit.records() if r["number"] > self._first_record}
        grants = [record["person"] for record in records.values() if record.get("decision") == "granted"]
        members = {person.id for person in gallery.people() if person.name in [f"eye-{eye}" for eye in MEMBERS]}
        found = [gallery.identify(capture(eye, 0)) for eye in self._enrolled]
        kept = [records.get(said["number"], {}).get("score", "gone") == said["score"] for said in self._rig.announced]
        unrecorded = max(0, stopwatch.pulses_without_exit - len(grants))
        exits = sum(record["event"] == "exit" for record in records.values())
        return Outcome(
            faults={name: tally[name] for name in self._faults},
            enrolments=len(self._enrolled),
            decisions=len(kept),
            wrong_openings=tally["wrong"] + unrecorded + sum(person not in members for person in grants),
            left_unlocked=tally["unlocked"],
            unrecovered=tally["unrecovered"],
            lost_enrolments=sum(
                not m or m.person != f"eye-{eye}" for m, eye in zip(found, self._enrolled, strict=True)
            ),
            lost_records=kept.count(False) + max(0, len(stopwatch.exit_waits) - exits),
            pulses=len(self._board.switchings) // 2,
            longest_overrun_seconds=round(stopwatch.longest_overrun(), 3),
            exit_presses=len(stopwatch.exit_waits),
            longest_exit_wait_seconds=round(max(stopwatch.exit_waits, default=0.0), 3),
            longest_restart_seconds=round(max(self._restarts), 3),
        )
