import csv
import io
import json
import zipfile
from pathlib import Path

import pytest

from edgeiris.formats import iso


@pytest.fixture
def files(saved, picture, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, shot in {"a1": (1, 0), "a2": (1, 1), "ar": (2, 0), "b": (3, 0), "c": (4, 0)}.items():
        saved(f"eyes/{name}.png", picture(*shot))


def outcomes(cli, *arguments):
    code, out, _ = cli("import", "--json", *arguments)
    return code, {(said := json.loads(line))["row"]: said for line in out.splitlines()}


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("name,left,right,card\nZoë,eyes/a1.png;eyes/a2.png,eyes/ar.png,26:1:2\n", "utf-8"),
        (
            "sep=;\r\n Name ;Left eye;RIGHT;Card number;;\r\n"
            'Zoë ;"eyes\\a1.png\neyes\\a2.png";eyes\\ar.png;26:1:2;;\r\n;;;;;',
            "utf-8-sig",
        ),
        (
            "person\tpath\teye\tcard\nZoë\teyes/a1.png\tL\t26:1:2\nZoë\teyes/ar.png\tRight\nZoë\teyes/a2.png\tleft",
            "utf-16",
        ),
    ],
)
def test_a_list_as_spreadsheets_save_it(files, cli, gallery, tmp_path, text, encoding):
    (tmp_path / "list.csv").write_bytes(text.encode(encoding))
    option = ["--encoding", encoding] if encoding == "utf-16" else []
    assert not option or "save it as CSV UTF-8" in cli("import", "list.csv")[2]
    for status in ("enrolled", "unchanged"):
        code, rows = outcomes(cli, "list.csv", *option)
        assert (code, {row["status"] for row in rows.values()}) == (0, {status})
    (person,) = gallery.people()
    assert (person.name, person.eyes, person.details) == ("Zoë", {"left": 2, "right": 1}, {"card": "26:1:2"})


def test_each_bad_row_is_reported_and_leaves_nothing_behind(files, cli, gallery, tmp_path, picture):
    rows = {
        "=ann,eyes/a1.png,,,form 7": "",
        "copy,eyes/b.png,eyes/a2.png,,y": "already enrolled as the left eye of '=ann'",
        "twice,eyes/b.png,eyes/b.png,,y": "show the same eye",
        "late,eyes/b.png,,31/12/27,y": "cannot read the time",
        "unwilling,eyes/b.png,,,No": "not consented",
        "missing,eyes/none.png,,,y": "No such file",
        "Smith, Jo,eyes/b.png,,,x": "more cells than columns",
        ",eyes/b.png,,,": "a name is",
        "cy,eyes/c.png;eyes/none.png,,2030-01-01,y": "No such file",
    }
    (tmp_path / "list.csv").write_text("\n".join(["name,left,right,valid_until,consent", *rows]))
    assert cli("import", "list.csv", "--report", "report.csv", "--consent", "form 7")[0] == 2
    report = list(csv.DictReader((tmp_path / "report.csv").read_text("utf-8-sig").splitlines()))
    assert [row["status"] for row in report] == ["enrolled", *["failed"] * 7, "enrolled"]
    assert all(cause in row["message"] for cause, row in zip(rows.values(), report, strict=True))
    assert report[0]["person"] == "'=ann"
    assert [person.name for person in gallery.people()] == ["=ann", "cy"] and not gallery.identify(picture(3, 1))
    assert gallery.people()[0].details["consent"]["text"] == "form 7"
    assert "holds something else" in cli("import", "list.csv", "--report", "list.csv")[2]
    (tmp_path / "list.csv").write_text("name,left,valid_untill\nbo,eyes/b.png,2020-01-01")
    assert "did you mean valid_until" in cli("import", "list.csv")[2]


def test_a_folder_holds_a_folder_for_each_person(saved, picture, cli, gallery, tmp_path):
    for name, eye in {"ann/L/1": 1, "ann/right-1": 2, "bo/1": 3, "stray": 4, ".hidden/left": 5}.items():
        saved(f"people/{name}.png", picture(eye, 0))
    code, rows = outcomes(cli, tmp_path / "people")
    assert (code, {row: said["added"] for row, said in rows.items()}) == (2, {"stray.png": 0, "ann": 2, "bo": 0})
    assert "which eye" in rows["bo"]["message"] and gallery.people()[0].eyes == {"left": 1, "right": 1}


@pytest.mark.parametrize(
    "options", [[], ["--format", "jpeg2000", "--type", "masked"], ["--format", "raw", "--type", "cropped"]]
)
def test_an_exported_record_enrols_elsewhere_with_no_eye_named(files, cli, options):
    cli("enroll", "ann", "eyes/a1.png", "--eye", "left")
    cli("enroll", "ann", "eyes/ar.png", "--eye", "right", "--override")
    assert cli("export", "ann", "ann.iir", *options)[0] == 0
    assert [json.loads(line)["eye"] for line in cli("identify", "ann.iir", "--json")[1].splitlines()] == [
        "left",
        "right",
    ]
    assert cli("--home", "other", "enroll", "ann", "ann.iir")[0] == 0
    assert "ann, left eye" in cli("--home", "other", "identify", "eyes/a2.png")[1]


def test_records_of_one_image_each_import_as_the_same_person(files, cli):
    cli("enroll", "ann", "eyes/a1.png", "eyes/a2.png", "--eye", "left")
    cli("enroll", "ann", "eyes/ar.png", "--eye", "right", "--override")
    assert cli("export", "ann", "out/ann", "--one-per-image", "--format", "jpeg2000")[0] == 0
    saved = {path.name: path.read_bytes() for path in Path("out/ann").iterdir()}
    assert {name: [part.side for part in iso.read_parts(io.BytesIO(record))] for name, record in saved.items()} == {
        "left-1.iir": ["left"],
        "left-2.iir": ["left"],
        "right-3.iir": ["right"],
    }
    assert "is not empty" in cli("export", "ann", "out/ann", "--one-per-image")[2]
    assert "name a new folder" in cli("export", "ann", "ann.iir", "--one-per-image")[2]
    assert cli("--home", "other", "import", "out")[0] == 0
    again = json.loads(cli("--home", "other", "list", "--json")[1])
    assert (again["person"], again["eyes"]) == ("ann", {"left": 2, "right": 1})
    assert "ann, right eye" in cli("--home", "other", "identify", "eyes/ar.png")[1]


def test_an_archive_holds_one_persons_data_and_nobody_elses(files, cli, gallery):
    cli("enroll", "ann", "eyes/a1.png", "--eye", "left"), cli("enroll", "other", "eyes/b.png", "--eye", "left")
    assert cli("export", "ann", "ann.zip")[0] == 0
    archive = zipfile.ZipFile("ann.zip")
    assert sorted(archive.namelist()) == ["audit.csv", "eyes.iir", "left-1.png", "person.json"]
    assert b"enrolled" in archive.read("audit.csv") and b"other" not in archive.read("audit.csv")
    assert [record["person"] for record in gallery.audit.records(event="exported")] == [gallery.people()[0].id]
