import json

from edgeiris_device.daemon.status import DeviceStatus, DoorStatus, FleetStatus, Problem, Status

FLEET = FleetStatus(
    "broker",
    True,
    False,
    3,
    "",
    {"a": DeviceStatus(True, ("forced",))},
    doors=(DoorStatus("a", "North", "door", True, "online", alarms=("forced",), groups=("staff",)),),
    problems=(Problem("North", "alarm", "forced", "forced"),),
)


def test_the_json_keeps_its_keys_and_reads_back_whole():
    status = Status("cpu", alarms=("tamper",), faults={"relay": "gone"}, fleet=FLEET)
    said = json.loads(json.dumps(status.to_json()))
    assert set(said) >= {"backend", "backend_note", "bundle", "templates", "frames_per_second", "frames", "look_ms"}
    assert set(said) >= {"door", "lockdown", "alarms", "faults", "decisions", "enrolment", "web", "fleet"}
    assert set(said["fleet"]) == {
        *("broker", "connected", "up_to_date", "behind", "problem", "devices"),
        *("waiting", "reception_problem", "patience", "doors", "problems", "faults"),
    }
    assert said["fleet"]["devices"] == {"a": {"online": True, "problems": ["forced"]}}
    assert Status.from_json(said) == status


def test_another_releases_status_is_read():
    said = Status("cpu").to_json() | {"unknown": 1}
    del said["loading"]
    assert Status.from_json(said) == Status("cpu")
