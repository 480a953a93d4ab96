from contextlib import closing
from datetime import datetime, time
from types import SimpleNamespace

import pytest

from edgeiris.errors import EdgeIrisError
from edgeiris.storage.database import Database
from edgeiris.storage.people import People
from edgeiris_device.access.rules import Rules
from edgeiris_device.access.site import Site
from edgeiris_device.config.backup import BackupConfig
from edgeiris_device.config.terminal import read_config
from edgeiris_device.daemon.backups import Backups
from edgeiris_device.settings import ConfigError
from tests.device.daemon.rig import CONFIG


@pytest.fixture
def desk(home, tmp_path):
    with closing(Database(home, create=True)) as database:
        Site(database).set_rules(Rules(timezone="Asia/Tokyo"))
        clock, folder = [0.0], tmp_path / "media [1]/sdb1/backups"
        backups = Backups(BackupConfig(folder=tmp_path / "media [1]/*/backups", keep=2), None, lambda: clock[0])

        def at(moment):
            clock[0] = datetime.fromisoformat(f"{moment}+09:00").timestamp()
            backups.step(database)
            return sorted(file.stem[-10:] for file in folder.glob("edgeiris-*.backup"))

        yield SimpleNamespace(database=database, backups=backups, folder=folder, at=at)


def test_each_thing_that_is_missing_is_named_and_then_the_backup_restores(desk, cli, tmp_path):
    People(desk.database).add("ann")
    with pytest.raises(EdgeIrisError, match="plug the stick in"):
        desk.at("2027-03-01T02:00")
    desk.folder.mkdir(parents=True)
    with pytest.raises(EdgeIrisError, match=r"^there is no recovery key"):
        desk.at("2027-03-01T02:01")
    cli("recovery-key", key := tmp_path / "recovery")
    assert desk.at("2027-03-01T02:30") == ["2027-03-01"]
    (file,) = desk.folder.iterdir()
    assert cli("--home", tmp_path / "spare", "restore", file, "--recovery-key", key)[0] == 0
    assert "ann" in cli("--home", tmp_path / "spare", "list")[1]


def test_one_a_day_is_kept_and_neither_a_wrong_clock_nor_damage_costs_a_good_one(desk, monkeypatch):
    problem = [""]
    monkeypatch.setattr(desk.backups, "_run", lambda home, file: file.touch(exist_ok=False) or problem[0])
    desk.folder.mkdir(parents=True)
    (other := desk.folder / "edgeiris-abcdef-2020-01-01.backup").touch()
    assert desk.at("2027-03-02T01:59")[1:] == ["2027-03-01"]
    assert desk.at("2027-03-02T02:00")[1:] == desk.at("2027-03-03T01:00")[1:] == ["2027-03-01", "2027-03-02"]
    assert desk.at("2035-01-01T12:00")[1:] == ["2027-03-02", "2035-01-01"]
    assert desk.at("2027-03-05T12:00")[1:] == (good := ["2027-03-02", "2027-03-05", "2035-01-01"])
    problem[0] = "a person is damaged"
    for day in (6, 7, 8):
        with pytest.raises(EdgeIrisError, match="damaged"):
            desk.at(f"2027-03-0{day}T12:00")
    assert sorted(file.stem[-10:] for file in desk.folder.glob("*.backup"))[1:] == good
    assert other.exists() and len(list(desk.folder.glob("*.damaged"))) == 1


@pytest.mark.parametrize(
    ("typed", "read"), [('"2:30"', time(2, 30)), ("23:00:00", time(23)), ("2", None), ('"25:00"', None)]
)
def test_the_time_is_read_as_people_type_it_or_refused(tmp_path, typed, read):
    (file := tmp_path / "door.toml").write_text(f"{CONFIG}\n[backup]\nat = {typed}\n")
    if read:
        assert read_config(file).backup.at == read
    else:
        with pytest.raises(ConfigError, match=r"backup.at: write a time of day"):
            read_config(file)
