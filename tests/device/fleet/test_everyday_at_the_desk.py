"""Renaming a group, changing many and asking why, as the doors of a site see them."""

from edgeiris.storage.audit import AuditLog
from edgeiris_device.fleet.rule_edits import change_rules, rename_group
from tests.device.fleet.paired import rules
from tests.device.fleet.test_door_settings import admits, give, running, site_of


def test_a_renamed_group_keeps_its_doors_and_why_says_which_door_is_behind(tmp_path, run):
    kiosk, north, south, old = site_of(tmp_path, doors=3).all
    kiosk.enrol("ann", groups=["staff"]), kiosk.enrol("bo", groups=["cleaners"])
    give(kiosk, north, "staff"), give(kiosk, south, "staff", "pharmacy")

    def go_round():
        for door, own in ((north, None), (south, ("staff", "pharmacy"))):
            kiosk.stick_to(door)
            with running(door, own_groups=own):
                door.stick_to(kiosk)

    def why(name, code=0):
        return [(own["admitted"], own["behind"]) for own in run(kiosk, "why", name, code=code)]

    go_round()
    assert why("ann") == [(True, False), (True, False), (None, True)]
    stale, unknown = rename_group(kiosk.database, "staff", "team", None)
    assert "door1" in stale and "door0" not in stale and old.folder.name in unknown
    assert why("ann")[:2] == [(True, True), (False, True)]
    go_round()
    assert north.refusal("ann", admits(north)) is None and admits(north) == {"team"}

    same = rules(team="always", pharmacy="always", cleaners="always")
    change_rules(kiosk.database, same, {"team": "cleaners", "cleaners": "team"}, None)
    go_round()
    assert [north.refusal(name, admits(north)) for name in ("ann", "bo")] == [None, "group"]
    joined = change_rules(kiosk.database, rules(team="always", pharmacy="always"), {"cleaners": "team"}, None)
    assert "set the groups of door0, door1 again" in joined[0]
    run(kiosk, "change", "ann", "--suspend")
    go_round()
    assert north.refusal("bo", admits(north)) == "group" and north.refusal("ann") == "suspended"
    logged = [own["changed"] for own in AuditLog(north.database).records(event="edited")]
    assert logged[-2:] == [{"suspended": [False, True]}, {"groups": [["cleaners"], ["team"]]}]
    assert run(kiosk, "why", "ann", "--door", "DOOR0", code=1)[0]["text"] == "no, as they are suspended"
