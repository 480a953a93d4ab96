"""What earlier releases stored still opens, whole. The files here hold drawn eyes, and are never made again.

`eyes` holds pictures of the eyes that those releases drew. The bundle was trained briefly by 0.1.0, on its drawn eyes.
"""

import json
import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from edgeiris import Gallery, Recognizer
from edgeiris.storage.migrations import FORMAT
from edgeiris.storage.people import People
from edgeiris.storage.settings import RULES
from edgeiris_device.access.accounts import Accounts
from edgeiris_device.simulation.virtual_relay import VirtualRelay
from tests.device.daemon.rig import CONFIG

STORED = Path(__file__).parent


def picture(eye, number):
    return STORED / "eyes" / f"{eye}-{number}.png"


def test_gallery_format_1(home, recognizer):
    zipfile.ZipFile(STORED / "gallery-format-1.zip").extractall(home)
    for _ in range(2):
        with Gallery(home, recognizer) as gallery:
            assert {person.name: person.details for person in gallery.people()} == {
                "Zoë": {"groups": ["staff"], "card": "26:1:2"},
                "bob": {"suspended": True},
            }
            assert [person.name for person in People(gallery.database).with_card("26:1:2")] == ["Zoë"]
            assert gallery.identify(picture(1, 1)).person == "Zoë" and not gallery.identify(picture(3, 1))
            assert gallery.database.setting(RULES)["timezone"] == "Europe/Oslo"
            assert gallery.audit.verify() == 7
    assert sqlite3.connect(home / "gallery.db").execute("PRAGMA user_version").fetchone() == (FORMAT,)


@pytest.mark.parametrize("model", [{"backend": "cpu"}, {"backend": "classic"}, {"bundle": STORED / "bundle-format-1"}])
def test_gallery_with_the_templates_of_0_2_0_serves_any_model(home, model):
    zipfile.ZipFile(STORED / "gallery-0.2.0.zip").extractall(home)
    with Gallery(home, Recognizer(**{"backend": "cpu"} | model)) as gallery:
        assert [gallery.identify(picture(eye, 1)).person for eye in (1, 2)] == ["Zoë", "bob"]
        assert not gallery.identify(picture(3, 1)) and not gallery.unreadable_eyes()


@pytest.mark.parametrize("backend", ["cpu", "classic"])
def test_a_door_that_starts_on_a_gallery_of_0_2_0_admits_its_people(home, tmp_path, cli, backend):
    zipfile.ZipFile(STORED / "gallery-0.2.0.zip").extractall(home)
    (tmp_path / "frames").mkdir()
    for position, eye in enumerate((2, 3, 1)):
        shutil.copy(picture(eye, 1), tmp_path / "frames" / f"{position}.png")
    (tmp_path / "door.toml").write_text(CONFIG.replace('"cpu"', f'"{backend}"'))
    with closing(VirtualRelay(tmp_path / "relay")):
        code, out, _ = cli("--json", "run", "--config", tmp_path / "door.toml")
    decisions = [json.loads(line) for line in out.splitlines()]
    assert (code, [own["reason"] for own in decisions]) == (0, [None, "no_match", None])


def test_bundle_format_1():
    old = Recognizer("cpu", bundle=STORED / "bundle-format-1")
    scores = old.compare_all([old.template(picture(eye, number)) for eye in (1, 2) for number in range(2)])
    assert (scores[0, 1], scores[2, 3]) == pytest.approx((58.0, 60.3), abs=0.6)
    assert scores[:2, 2:].max() < 1.5


def test_gallery_format_2_with_backup_authority_and_fleet_file_of_format_1(cli, tmp_path, recognizer, monkeypatch):
    monkeypatch.chdir(tmp_path)
    zipfile.ZipFile(STORED / "site-format-1.zip").extractall()
    assert cli("--home", "kiosk", "restore", "backup", "--recovery-key", "recovery")[0] == 0
    assert cli("--home", "door", "fleet", "import", "changes", "--site", Path("code").read_text())[0] == 0
    assert cli("--home", "kiosk", "fleet", "rotate", "--authority", "authority")[0] == 0
    for home in ("kiosk", "door"):
        with Gallery(home, recognizer) as gallery:
            details = {person.name: person.details for person in gallery.people()}
            assert (list(details), details["Zoë"]["card"], details["bob"]["suspended"]) == (
                ["Zoë", "bob"],
                "26:1:2",
                True,
            )
            assert gallery.identify(picture(1, 1)).person == "Zoë" and not gallery.identify(picture(3, 1))
            assert gallery.audit.verify()
            assert bool(Accounts(gallery.database).with_password("ann", "four unrelated words")) == (home == "kiosk")


def test_a_site_with_a_history_of_0_2_0_shows_what_that_release_did(cli, tmp_path, monkeypatch):
    """Two kiosks edited, suspended, resumed and erased, and one was distrusted. The last suspension is unsent."""
    monkeypatch.chdir(tmp_path)
    zipfile.ZipFile(STORED / "site-0.2.0.zip").extractall()
    listed = json.loads(Path("listed.json").read_text())

    def run(home, *arguments):
        code, out, err = cli("--home", home, "--json", *arguments)
        assert code == 0, err
        return [json.loads(line) for line in out.splitlines()]

    run("new-door", "fleet", "import", "changes", "--site", Path("code").read_text())
    assert run("door", "list") == run("new-door", "list") == listed["door"]
    assert run("kiosk", "list") == listed["kiosk"]
    assert run("door", "rules")[0]["groups"]["Staff"]["hours"] == ["mon-fri 9:00-5:00"]

    assert run("kiosk", "restore", "backup", "--recovery-key", "recovery", "--replace")[0]["people"] == 2
    run("kiosk", "fleet", "export", "changes"), run("door", "fleet", "import", "changes")
    assert run("kiosk", "list") == run("door", "list") == listed["kiosk"] and not run("kiosk", "token", "list")
    assert run("door", "access", "Zoë")[0]["last_day"] == "2031-06-30"
    assert run("door", "audit", "--verify") and run("kiosk", "audit", "--verify")
