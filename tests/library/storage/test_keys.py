import pytest

from edgeiris import GalleryError
from edgeiris.storage.database import Database


def test_a_wrong_or_missing_key_is_refused_and_none_is_made_in_its_place(home, tmp_path):
    Database(home).close()
    (tmp_path / "other").write_text("0123456789abcdef" * 4)
    with pytest.raises(GalleryError, match="wrong key"):
        Database(home, tmp_path / "other")
    key = (home / "gallery.key").read_text()
    (home / "gallery.key").unlink()
    with pytest.raises(GalleryError, match="cannot read the gallery's key"):
        Database(home)
    assert not (home / "gallery.key").exists()
    (tmp_path / "other").write_text(key.strip() + "\r\n", encoding="utf-8-sig")
    Database(home, tmp_path / "other").close()


def test_the_key_can_be_a_systemd_credential(home, tmp_path, monkeypatch):
    (tmp_path / "gallery.key").write_bytes(bytes(range(32)))
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    Database(home).close()
    assert {path.name for path in home.iterdir()} == {"gallery.db", "gallery.witness"}
