"""Which files `edgeiris update` takes, and which releases it keeps."""

import json
import os
import shutil
from dataclasses import replace
from types import SimpleNamespace

import pytest

from edgeiris.storage.audit import AuditLog
from edgeiris.system.files import folder_lock
from edgeiris_device.update import release_file, releases, watch
from tests.device.update.rig import PowerCut, crashing, new_key, signed, well
from tests.library.storage.raw import flipped


def files(terminal):
    return {path: path.is_file() and path.read_bytes() for path in terminal.root.rglob("*")}


def test_a_healthy_release_is_kept_beside_the_one_before_it(terminal, made, cli, tmp_path):
    code, out, _ = cli("update", made.file, "--json")
    assert (code, json.loads(out)["running"][:10]) == (0, "2.0 (build")
    assert (terminal.linked(), terminal.running) == ({"current": "2.0", "previous": "1.0"}, "2.0")
    assert terminal.now >= watch.STEADY_SECONDS > 30
    assert ("try-restart", "edgeiris-setup.service") in [(call[0], call[-1]) for call in terminal.calls]
    assert "installed already" in cli("update", made.file)[1]
    assert cli("update", signed(tmp_path / "3", made.key, "2.0", note="built again"))[0] == 0
    assert len(list(terminal.releases.folder.glob("*/release.json"))) == 4  # two folders, and a link to each
    with terminal.gallery() as device:
        assert [copy.name[14:] for copy in device.database.copies.all()] == [terminal.releases.linked("previous").name]
        assert [own["release"][:3] for own in AuditLog(device.database).records(event="updated")] == ["2.0"] * 2
    assert cli("update", "--rollback")[0] == 0
    assert "no earlier release" in cli("update", "--rollback")[2]


def unsigned(content):
    return content[: content.index(b"-----BEGIN")] + content.split(b"END SSH SIGNATURE-----\n")[1]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda content: b"", "not a signed edgeiris release"),
        (lambda content: content.split(b"END SSH SIGNATURE-----\n")[1], "not a signed edgeiris release"),
        (unsigned, "has no signature"),
        (lambda content: content[:300], "cut short"),
        (lambda content: content[:-1], "cut short"),
        (lambda content: content + b"\n", "altered"),
        (lambda content: content.replace(b'"2.0"', b'"9.0"'), "altered"),
        (lambda content: flipped(content, len(content) - 99), "altered"),
    ],
)
def test_a_spoilt_file_is_refused_and_nothing_changes(blank, made, cli, tmp_path, spoil, cause):
    (tmp_path / "file").write_bytes(spoil(made.file.read_bytes()))
    before = files(blank)
    code, _, error = cli("update", tmp_path / "file")
    assert code == 2 and cause in error and files(blank) == before


@pytest.mark.parametrize(
    ("differs", "cause"),
    [
        ({"key": "another"}, "a key that is not in"),
        ({"python": "3.99"}, "is for Python 3.99"),
        ({"machine": "riscv64"}, "on riscv64"),
        ({"version": "1.0rc1"}, "--allow-older"),
        ({"note": "cannot start"}, "does not start (ImportError"),
    ],
)
def test_a_release_that_is_not_for_this_terminal_is_refused(blank, made, cli, tmp_path, differs, cause):
    key = new_key(tmp_path / "key") if "key" in differs else made.key
    file = signed(tmp_path / "file", **{"version": "2.0"} | differs | {"key": key})
    before = files(blank)
    code, _, error = cli("update", file)
    assert code == 2 and cause in error and files(blank) == before
    assert cli("update", file, "--allow-older")[0] == (0 if "version" in differs else 2)


def test_no_signer_a_full_disk_and_a_second_update_are_refused(blank, made, cli, monkeypatch):
    before = files(blank)
    with folder_lock(blank.releases.folder):
        assert "another update is under way" in cli("update", made.file)[2]
    blank.unit_is_busy = True
    assert "another update is under way" in cli("update", made.file)[2]
    blank.unit_is_busy = False
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=50e6))
    assert "50 MB are free" in cli("update", made.file)[2]
    assert files(blank) == before
    blank.releases.signers.unlink()
    assert "--signer" in cli("update", made.file)[2]


def hanging(seconds):
    """The watchdog ends it."""
    return well(seconds) if seconds < 32 else crashing(seconds)


@pytest.mark.parametrize(
    ("daemon", "why"),
    [
        (crashing, "kept ending"),
        (hanging, "kept ending"),
        (lambda seconds: None, "did not answer"),
        (lambda seconds: well(seconds, backend=None), "nothing is loaded"),
        (lambda seconds: well(min(seconds, 20)), "took no frames"),
        (lambda seconds: well(seconds, faults={"relay": "is gone"} if seconds % 30 < 4 else {}), "relay: is gone"),
        (lambda seconds: well(seconds, alarms=("classic_fallback",)), "networks did not run"),
        (lambda seconds: well(seconds, fleet=replace(well(0).fleet, connected=False)), "broker"),
    ],
)
def test_an_unhealthy_release_is_not_kept(blank, made, cli, daemon, why):
    blank.daemon = daemon
    code, out, _ = cli("update", made.file, "--within", 300)
    assert code == 1 and why in out and "edgeiris 1.0 (build" in out
    assert (blank.linked(), blank.running) == ({"current": "1.0"}, "1.0")
    assert blank.now < (10 if daemon is crashing else 310)
    with blank.gallery() as device:
        assert why in next(AuditLog(device.database).records(event="rolled_back"))["reason"]


def test_a_slow_start_and_the_old_releases_own_faults_are_no_reason_to_go_back(blank, made, cli):
    def ailing(seconds):
        return well(0, frames=0, faults={"camera": "is unplugged"}, fleet=None)

    blank.old_daemon, blank.daemon = ailing, lambda seconds: ailing(seconds) if seconds > 400 else None
    assert cli("update", made.file)[0] == 0


def test_rollback_does_not_leave_a_dead_door_unmentioned(blank, made, cli):
    cli("update", made.file)
    config = blank.releases.config.read_text()
    blank.releases.config.write_text(f"{config}\nonly_in_the_new_release = 1\n")
    code, _, error = cli("update", "--rollback")
    assert (code, blank.running) == (2, "2.0") and "only_in_the_new_release" in error
    blank.releases.config.write_text(config)
    blank.old_daemon = crashing
    code, out, _ = cli("update", "--rollback")
    assert code == 1 and "has not loaded" in out


def test_rollback_ends_a_trial(blank, made, cli):
    def interrupted(seconds):
        raise PowerCut  # of the command alone, here

    blank.daemon = interrupted
    with pytest.raises(PowerCut):
        cli("update", made.file)
    assert blank.linked() == {"current": "2.0", "trial": "1.0"}
    assert (cli("update", "--rollback")[0], blank.linked(), blank.running) == (0, {"current": "1.0"}, "1.0")


@pytest.mark.parametrize("healthy", [True, False])
def test_units_follow_the_release_but_the_way_back_changes_only_after_a_pass(blank, made, cli, monkeypatch, healthy):
    def unpack(file, manifest, release, unpack=release_file.unpack):
        unpack(file, manifest, release)
        (release / "systemd/edgeiris-new.timer").write_text("[Install]\nWantedBy=timers.target\n")
        (release / "systemd/edgeiris-setup.service").unlink()
        (release / "systemd/edgeiris-update-boot.service").write_text("# changed")

    def look(device=None):
        names = ("timers.target.wants/edgeiris-new.timer", "multi-user.target.wants/edgeiris-setup.service")
        seen.append([os.path.lexists(units / name) for name in names])
        seen[-1].append((units / "edgeiris-update-boot.service").read_text() == "# changed")

    monkeypatch.setattr(release_file, "unpack", unpack)
    units, seen = blank.root / "etc/systemd/system", []
    before = {path: path.is_file() and path.read_bytes() for path in units.rglob("edgeiris*")}
    blank.meanwhile, blank.daemon = look, well if healthy else crashing
    cli("update", made.file)
    look()
    assert seen == [[True, False, False], [True, False, True] if healthy else [False, True, False]]
    if healthy:
        cli("update", "--rollback")
    assert {path: path.is_file() and path.read_bytes() for path in units.rglob("edgeiris*")} == before


def test_version_names_the_build_and_says_when_it_is_on_trial(blank, made, cli, monkeypatch):
    def look(device=None):
        monkeypatch.setattr("edgeiris.__file__", str(blank.releases.folder / "current/edgeiris/__init__.py"))
        said.append(releases.running())

    blank.meanwhile, said = look, []
    cli("update", made.file)
    look()
    assert said == [f"2.0 (build {blank.releases.current().name}){more}" for more in (", on trial", "")]


def test_versions_are_ordered_as_pip_orders_them():
    versions = ["0.9", "0.10.dev1", "0.10a1", "0.10rc2", "0.10rc10", "0.10", "0.10.post1", "0.10.1", "1"]
    assert [sum(releases.is_older(other, own) for other in versions) for own in versions] == list(range(9))
    assert not releases.is_older("1.0", "1.0.0+local")


def test_the_updater_loads_nothing_heavy(python):
    source = "import sys, edgeiris_device.cli.commands.update; print({'numpy', 'pydantic'} & {*sys.modules})"
    assert python(source).stdout == "set()\n"
