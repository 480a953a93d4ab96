"""The loop: take a frame, look at it, record the decision, open the door, and say how things stand."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path

from edgeiris.bundle.home import Home
from edgeiris.errors import EdgeIrisError, GalleryError
from edgeiris_device.access.clock import Clock
from edgeiris_device.config.terminal import Config
from edgeiris_device.daemon.admission import Admission
from edgeiris_device.daemon.chores import Chores
from edgeiris_device.daemon.control import Message, Request, Requests, serving
from edgeiris_device.daemon.monitor import Monitor
from edgeiris_device.daemon.recorder import Recorder
from edgeiris_device.daemon.status import Status
from edgeiris_device.daemon.supervisor import Supervisor
from edgeiris_device.daemon.systemd import notify, only_daemon
from edgeiris_device.decision.controller import AccessController, Decision, Look
from edgeiris_device.decision.loaded import Loaded
from edgeiris_device.decision.site_clock import SiteClock, append_record
from edgeiris_device.decision.trace import Trace
from edgeiris_device.decision.unlock import record_unlock
from edgeiris_device.decision.view import View, Watcher
from edgeiris_device.door import locking
from edgeiris_device.hardware.cameras.frames import Camera, Frame
from edgeiris_device.kiosk.camera_check import CameraCheck
from edgeiris_device.kiosk.controller import EnrolmentController
from edgeiris_device.kiosk.display import Display

_FRAME_SECONDS = 0.2  # the longest wait for a frame
_LOAD_SECONDS = 0.05  # between steps while nothing is loaded
_REST_SECONDS = (0.1, 0.3)  # between looks while nobody waits for a decision: at least, and at most
_IDLE_SHARE = 0.02  # of a core, for those looks
_WATCHED_REST_SECONDS = 0.04  # while somebody sets the camera up


class Daemon:
    """`stop` and `reload` may be called from a signal handler. `camera` stands in for the configured one."""

    def __init__(
        self,
        config_file: Path,
        home: Home,
        announce: Callable[[Decision], None],
        key_file: Path | None = None,
        clock: Clock | None = None,
        camera: Camera | None = None,
    ) -> None:
        self._home = home
        self._config_file = config_file
        self._noted: Config | None = None
        self._announce = announce
        self._monitor = Monitor()
        self._clock = SiteClock(clock or Clock())
        self._supervisor = Supervisor(config_file, home, key_file, camera, self._monitor.status, self._clock)
        self._watcher = Watcher()
        self._camera_check = CameraCheck()
        self._access = AccessController(self._clock)
        self._enrolment = EnrolmentController()
        self._display = Display()
        self._recorder = Recorder(self._clock)
        self._chores = Chores(self._clock)
        self._admission = Admission()
        self._requests = Requests()
        self._look_seconds = 0.0
        self._rest = 0.0  # seconds before the next frame is taken
        self._postponed: dict[Loaded, View] = {}  # a recording's, while its visitor may be somebody who is not ready
        self._stopping = False

    def stop(self) -> None:
        self._stopping = True

    def reload(self) -> None:
        self._supervisor.reload()

    def status(self) -> Status:
        return self._monitor.status()

    def run(self) -> None:
        """Until stopped, or until a recording ends. The door is locked on every way out."""
        at_once: dict[str, Callable[[], Message]] = {
            "status": lambda: self.status().to_json(),
            "display": lambda: self._display.now(self.status()),
            "panel_pairing": self._pairing_report,
            "camera": partial(self._camera_report, with_preview=False),
            "camera_preview": partial(self._camera_report, with_preview=True),
        }
        home, slow = self._home.folder, {"door_command": self._command_door}
        with only_daemon(home), self._supervisor, serving(home, at_once, self._requests, slow):
            notify("READY=1")
            try:
                with suppress(EOFError):
                    while not self._stopping:
                        self._step()
                self._see_out()
            finally:
                self._shut_down()

    def _step(self) -> None:
        loaded = self._supervisor.step()
        self._do_chores()
        self._publish()
        if request := self._requests.take(self._rest if loaded and loaded not in self._postponed else _LOAD_SECONDS):
            self._serve(request)
        if loaded:  # until then no frame is taken, so a recording loses none
            camera = self._supervisor.camera
            frame = None if loaded in self._postponed else camera.take(_FRAME_SECONDS)
            look = self._recognise(loaded, frame)
            idle = frame and camera.live and not look.somebody_waits
            self._rest = _rest_after(self._look_seconds, self._camera_check.watched) if idle else 0.0

    def _recognise(self, loaded: Loaded, frame: Frame | None, last: bool = False) -> Look:
        """The path of one frame. With no frame, only time passes; after the `last`, everybody has gone."""
        camera, look = self._supervisor.camera, Look(Trace.begin(frame))
        try:
            view = View(look.trace, camera.now()) if last else self._postponed.pop(loaded, None)
            view = view or self._watcher.watch(loaded, camera, frame)
            if self._enrolment.stage:  # it has the camera to itself
                camera.keep_lit()
                self._enrolment.see(view, loaded.gallery, self._camera_check.upside_down)
                look = self._access.dismiss(view, self._enrolment.enrolled)
            elif loaded.config.has_door:
                look = self._access.look(loaded, view, camera.stills, can_wait=not camera.live)
            self._postponed = {loaded: view} if look.postponed else {}
            if look.challenge:
                camera.challenge(look.challenge)
            for verdict in look.verdicts:
                decision = self._access.decide(loaded, verdict, look.trace)
                if decision.granted:
                    self._supervisor.outputs.grant(decision.record["number"], decision.card, decision.trace.began)
                self._display.show(decision)
                self._monitor.count(decision)
                self._announce(decision)
            self._display.advise(view, look)
            self._camera_check.see(camera, frame, view)
        except GalleryError as error:
            self._recorder.unrecorded(error)
        except Exception as error:  # whatever went wrong in the model, the exit button must outlive it
            self._supervisor.lose(error)
        if frame:
            self._look_seconds = time.monotonic() - look.trace.began
        return look

    def _do_chores(self) -> None:
        supervisor = self._supervisor
        if supervisor.config is not self._noted:
            self._note_config()
        if supervisor.loaded:
            self._chores.run(supervisor.loaded)
            self._admission.check(supervisor.loaded, self._access.damaged)
            self._recorder.write(supervisor.loaded.gallery)
        supervisor.services.supervise(supervisor.config, supervisor.loaded, self._chores.site.fleet_role)

    def _note_config(self) -> None:
        """So that `edgeiris lock` need not read it."""
        self._noted = self._supervisor.config
        with suppress(EdgeIrisError):
            locking.configured(str(self._home.folder), str(self._config_file))

    def _publish(self) -> None:
        supervisor = self._supervisor
        health = supervisor.health() | self._camera_check.health() | self._access.health
        health |= self._recorder.health() | self._chores.health() | self._admission.health() | self._clock.health()
        lockout = self._access.lockout(supervisor.config, supervisor.camera.now())
        changes = self._monitor.publish(
            supervisor, health, self._chores.site, lockout, self._enrolment.stage, self._look_seconds
        )
        self._recorder.add(sorted(changes + supervisor.take_events(), key=lambda event: event.happened))

    def _camera_report(self, with_preview: bool) -> Message:
        status = self.status()
        blind = None if status.loading else status.faults.get("recognition")  # no frame is taken meanwhile
        return asdict(self._camera_check.report(status.faults.get("camera", blind), with_preview))

    def _serve(self, request: Request) -> None:
        try:
            answer = self._answer(request)
        except Exception as error:
            request.reply.set_exception(error)
        else:
            self._publish()  # so that no status from before the request follows its answer
            request.reply.set_result(answer)

    def _answer(self, request: Request) -> Message:
        if not (loaded := self._supervisor.loaded):
            raise EdgeIrisError("recognition is not running; see the device's health")
        if request.action == "unlock":
            return self._unlock(loaded, request.by)
        if request.action == "pair_panel":
            return self._pair_panel(loaded, request.by, request.given["seconds"])
        frames = loaded.config.decision.frames
        return self._enrolment.answer(request.action, request.by, request.given, loaded.gallery, frames)

    def _unlock(self, loaded: Loaded, by: str) -> Message:
        if self._enrolment.stage:
            raise EdgeIrisError("the door does not open during an enrolment; finish or cancel that first")
        asked = time.monotonic()
        record = record_unlock(loaded, self._clock, by)
        self._supervisor.outputs.unlock(record, asked)
        return {"record": record}

    def _command_door(self, request: Request) -> Message:
        """On the thread of the request."""
        if not (sync := self._supervisor.services.sync):
            return {"outcome": "unreachable", "reason": "this kiosk is still starting"}
        return sync.command(request.given["door"], request.given["order"], request.by).model_dump()

    def _pair_panel(self, loaded: Loaded, by: str, seconds: int) -> Message:
        def record() -> None:
            with loaded.gallery.database.writing():
                now = self._clock.read(loaded.gallery)
                append_record(loaded.gallery, "panel_pairing", now, {"by": by, "seconds": seconds})

        self._supervisor.outputs.panel().install(seconds, record)
        return {}

    def _pairing_report(self) -> Message:
        panel = self._supervisor.outputs.panel()
        return {"outcome": None if panel.installing else panel.install_outcome or "stopped"}

    def _see_out(self) -> None:
        """Whoever is still in view gets a verdict, and a recording's last visitor gets a whole pulse."""
        if loaded := self._supervisor.loaded:
            self._recognise(loaded, None, last=True)
        while self._supervisor.outputs.busy() and not self._stopping:
            self._publish()
            time.sleep(0.01)

    def _shut_down(self) -> None:
        notify("STOPPING=1")
        self._supervisor.outputs.close()
        self._publish()
        if loaded := self._supervisor.loaded:
            self._recorder.flush(loaded.gallery)
        self._note_config()  # a restart often follows an edit


def _rest_after(look_seconds: float, watched: bool) -> float:
    least, most = _REST_SECONDS
    return _WATCHED_REST_SECONDS if watched else min(max(least, look_seconds / _IDLE_SHARE), most)
