"""How the device is, for people and for monitors; and what the display at the door shows."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

from fastapi import APIRouter, Request, Response
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from pydantic import BaseModel, Field

from edgeiris.errors import EdgeIrisError
from edgeiris.storage.people import People
from edgeiris_device.access.site import Site
from edgeiris_device.daemon.status import DeviceStatus, FleetStatus, Status
from edgeiris_device.fleet.trust.member import Member
from edgeiris_device.web.callers import Anybody, Monitor, ThisTerminal, is_local, require

router = APIRouter(tags=["health"])


class Alive(BaseModel):
    ok: bool


class FleetDevice(BaseModel):
    name: str
    role: str
    online: bool | None = Field(default=None, description="Null where the broker has not said.")
    problems: list[str] = []


class Health(BaseModel):
    status: Status = Field(description="As `edgeiris status --json` prints it.")
    people: int
    free_bytes: int
    lockdowns: dict[str, bool] = Field(description="Of this `device`, and of the `site`.")
    devices: list[FleetDevice]


class DisplayState(BaseModel):
    state: str = Field(
        description="ready, looking, granted, denied, enrolment, updating, joining, lockdown or out_of_service."
    )
    advice: str | None = None
    name: str | None = Field(default=None, description="For three seconds after a grant.")
    code: str | None = Field(default=None, description="This device's, while it asks to join a site.")
    problem: str | None = Field(default=None, description="Why it cannot ask.")


@router.get("/healthz", responses={503: {"model": Alive}})
def alive(terminal: ThisTerminal, response: Response) -> Alive:
    """200 while recognition runs with no fault of this device's own, else 503. Needs no login."""
    with suppress(EdgeIrisError):
        if terminal.status().working:
            return Alive(ok=True)
    response.status_code = 503
    return Alive(ok=False)


@router.get("/api/health")
def show_health(caller: Monitor) -> Health:
    status = caller.terminal.status().with_site_faults()
    heard = status.fleet.devices if status.fleet else {}
    with caller.database() as database:
        site = Site(database)
        roster = Member.load(database).roster.devices if site.fleet_role() else {}
        return Health(
            status=status,
            people=People(database).count(),
            free_bytes=shutil.disk_usage(database.path).free,
            lockdowns=site.lockdowns(),
            devices=[_device(own.name, own.role, heard.get(key)) for key, own in roster.items()],
        )


@router.get("/api/screen")
def show_display(terminal: ThisTerminal, caller: Anybody, request: Request) -> DisplayState:
    """Needs no login. The name and the problem go only to this machine's own display, or to an operator."""
    display = terminal.watch("display")
    greets = is_local(request) or (caller and caller.holder.may_act_as("operator"))
    return DisplayState(**display if greets else display | {"name": None, "problem": None})


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def metrics(terminal: ThisTerminal, caller: Anybody, request: Request) -> Response:
    """For Prometheus. From another machine it needs a token."""
    if not is_local(request):
        require(caller, "monitor")
    collector: Any = SimpleNamespace(collect=lambda: _metrics(terminal.status().with_site_faults()))
    return Response(generate_latest(collector), media_type="text/plain; version=0.0.4")


def _device(name: str, role: str, heard: DeviceStatus | None) -> FleetDevice:
    if not heard:
        return FleetDevice(name=name, role=role)
    return FleetDevice(name=name, role=role, online=heard.online, problems=list(heard.problems))


def _metrics(status: Status) -> Iterator[Metric]:
    fleet = status.fleet
    waiting = status.upgrade.people - status.upgrade.ready if status.upgrade else 0
    gauges = {
        "recognising": ("Whether the model and the gallery are loaded.", bool(status.backend)),
        "nobody_enters": ("Whether a fault, or anything else, keeps everybody out.", bool(status.nobody_enters)),
        "templates": ("Templates that are searched.", status.templates),
        "people_waiting": ("People whose templates are yet to be derived.", waiting),
        "look_seconds": ("Time spent on the last frame.", status.look_ms / 1000),
        "lockdown": ("Whether nobody is admitted.", status.lockdown),
        "lockout_threshold_rise": ("After repeated denials.", status.lockout.threshold_rise if status.lockout else 0),
        "faults": ("Parts that do not work.", len(status.faults)),
        "alarms": ("Alarms that are raised.", len(status.alarms)),
        "fleet_connected": ("Whether the broker is reached.", fleet.connected if fleet else None),
        "fleet_behind": ("Change records still to be fetched.", fleet.behind if fleet else None),
    }
    for name, (meaning, value) in gauges.items():
        if value is not None:
            yield GaugeMetricFamily(f"edgeiris_{name}", meaning, value)
    yield CounterMetricFamily("edgeiris_frames", "Frames from the camera.", status.frames)
    decisions = CounterMetricFamily("edgeiris_decisions", "Granted, or the reason for refusal.", labels=["outcome"])
    for outcome, count in {"granted": 0, "no_match": 0, **status.decisions}.items():
        decisions.add_metric([outcome], count)
    yield decisions
    for kind, label, names in (("fault", "part", status.faults), ("alarm", "name", status.alarms)):
        raised = GaugeMetricFamily(f"edgeiris_{kind}", f"Each {kind} there is now.", labels=[label])
        for name in names:
            raised.add_metric([name], 1)
        yield raised
    if fleet and fleet.doors:
        yield from _door_metrics(fleet)


def _door_metrics(fleet: FleetStatus) -> Iterator[Metric]:
    doors = [door for door in fleet.doors if door.is_door]
    gauges: dict[str, tuple[str, Sequence[float | None]]] = {
        "online": ("Whether the door is heard through the broker.", [door.link == "online" for door in doors]),
        "silent": ("Whether it has gone unheard for too long.", [door.link == "silent" for door in doors]),
        "last_contact_timestamp_seconds": ("When it was last heard.", [door.last_contact for door in doors]),
    }
    for name, (meaning, values) in gauges.items():
        gauge = GaugeMetricFamily(f"edgeiris_door_{name}", meaning, labels=["door"])
        for door, value in zip(doors, values, strict=True):
            if value is not None:
                gauge.add_metric([door.name], value)
        yield gauge
    for kind, label in (("fault", "part"), ("alarm", "name")):
        raised = GaugeMetricFamily(f"edgeiris_door_{kind}", f"Each {kind} of another device.", labels=["door", label])
        for problem in (own for own in fleet.problems if own.kind == kind):
            raised.add_metric([problem.device or "", problem.part], 1)
        yield raised
