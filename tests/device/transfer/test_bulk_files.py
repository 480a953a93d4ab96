"""A list means what its author meant, or is refused with the line and the cause."""

import json
import tracemalloc

import pytest

from edgeiris import EdgeIrisError
from edgeiris_device.access.site import Site
from edgeiris_device.transfer.bulk_columns import find_columns
from edgeiris_device.transfer.bulk_layout import Layout
from edgeiris_device.transfer.bulk_list import open_list, people_in

NAMESAKES = "name,image,eye,employee id\nSam Roe,a.png,left,1001\nSam Roe,b.png,right,2002\n"


@pytest.fixture
def read():
    """read(text, **layout): the items of that list. No image is opened."""

    def items(text, **layout):
        grids = open_list("list.csv", text if isinstance(text, bytes) else text.encode(), Layout(**layout))
        return [item for person in people_in(find_columns(grids, Layout(**layout), {})) for item in person]

    return items


@pytest.fixture
def run(cli, saved, picture, tmp_path):
    """run(text, *options): the exit code of importing that list, and its rows."""
    for name, eye in {"a": 1, "b": 2, "c": 3}.items():
        saved(f"{name}.png", picture(eye, 0))
    saved("a2.png", picture(1, 1))

    def outcomes(text, *options):
        (tmp_path / "list.csv").write_text(text)
        code, out, _ = cli("import", tmp_path / "list.csv", "--json", *options)
        return code, [json.loads(line) for line in out.splitlines()]

    return outcomes


def eyes(gallery):
    return {person.name: person.eyes for person in gallery.people()}


def test_only_a_clear_yes_or_confirmed_wording_is_consent(run, gallery):
    text = "name,left,consent\nAnn,a.png,declined\nBob,b.png,withdrawn\nCy,c.png,No.\nDi,c.png,\n"
    code, rows = run(text, "--consent", "no")
    causes = ["--consent declined", "--consent withdrawn", "not consented", "consent is empty"]
    assert all(cause in row["message"] for cause, row in zip(causes, rows, strict=True))
    assert code == 2 and not gallery.people()
    text = "name,left,consent\nAnn,a.png,YES\nAnn,a2.png,\nBob,b.png,Signed  form.\nCy,c.png,Signed form not returned"
    assert run(text, "--consent", "signed form")[0] == 2
    assert {own.name: own.details["consent"]["text"] for own in gallery.people()} == {
        "Ann": "YES",
        "Bob": "Signed  form.",
    }


def test_an_unknown_column_stops_the_import_until_it_is_mapped_or_set_aside(run, read, gallery):
    text = "Name,Left,Good Through,Door Set\nAnn,a.png,2020-01-01,night\n"
    with pytest.raises(EdgeIrisError, match=r"'Good Through'.*'Door Set'.*--column.*--ignore"):
        read(text)
    assert run(text) == run(text, "--ignore", "door set") == (2, []) and not gallery.people()
    assert run(text, "--column", "Good Through=valid_until", "--ignore", "door set")[0] == 0
    assert Site(gallery.database).access("Ann").valid_until.year == 2020


def test_any_heading_can_be_mapped_or_set_aside(read):
    text = ",Wer,Foto,File,\n0,Ann,a.png,HR-7,\n"
    with pytest.raises(EdgeIrisError, match="--column HEADING=name"):
        read(text)
    columns = {"wer": "name", "Foto": "Left", "file": None}
    with pytest.raises(EdgeIrisError, match="--ignore 'column 1'"):
        read(text, columns=columns)
    (item,) = read(text, columns=columns | {"column 1": None})
    assert (item.name, item.images) == ("Ann", (("a.png", "left"),))
    with pytest.raises(EdgeIrisError, match="two columns give the valid_until"):
        read("name,left,expires,valid until\nAnn,a.png,,2020-01-01")


def test_namesakes_are_two_people_in_any_later_order(run, gallery):
    assert run(NAMESAKES)[0] == 0
    assert eyes(gallery) == {"Sam Roe": {"left": 1}, "Sam Roe (2002)": {"right": 1}}
    Site(gallery.database).set_access("Sam Roe", {}, "Samuel Roe")
    header, *rows = NAMESAKES.splitlines()
    _, rows = run("\n".join([header, *reversed(rows)]))
    assert [(row["person"], row["status"]) for row in rows] == [
        ("Sam Roe (2002)", "unchanged"),
        ("Samuel Roe", "unchanged"),
    ]


def test_a_spreadsheets_formatting_does_not_make_somebody_another_person(read):
    numbers = "1001", "1001.0", "1,001", "1.001", "1\xa0001", "１００１"
    items = read("name;left;staff no.\n" + "".join(f"Sam\xa0Roe;a.png;{number}\n" for number in numbers))
    assert {(item.name, item.number, item.problem) for item in items} == {("Sam Roe", "1001", None)}
    assert "lost digits" in read(NAMESAKES.replace("2002", "1.23457E+11"))[1].problem


def test_rows_that_leave_in_doubt_who_is_meant_are_refused(run, read, gallery):
    assert "give this one its own" in read(NAMESAKES.replace("2002", ""))[1].problem
    assert (
        "row 2 gives this employee number"
        in read(NAMESAKES.replace("Roe,b", "Poe,b").replace("2002", "1001"))[1].problem
    )
    assert "no employee number" in read(NAMESAKES.replace("2002", "n/a"))[1].problem
    code, rows = run("name,left,right\nSam,a.png;a2.png,\nSam,b.png,c.png")
    assert code == 2 and "two people" in rows[1]["message"] and not gallery.people()


def test_a_known_name_gains_an_eye_only_with_proof_or_an_override(run, cli, gallery, tmp_path):
    run("name,left\nAnn,a.png")
    code, (row,) = run("name,right\nAnn,b.png")
    assert code == 2 and "enrolled left eye must match" in row["message"]
    code, _, err = cli("enroll", "Ann", tmp_path / "b.png", "--eye", "right")
    assert code == 2 and "--override" in err
    assert run("name,left,right\nAnn,c.png,b.png", "--override")[0] == 2 and eyes(gallery) == {"Ann": {"left": 1}}
    assert run("name,left,right\nAnn,a2.png,b.png")[0] == 0 and not list(gallery.audit.records(event="override"))
    gallery.remove("Ann", "right")
    assert cli("enroll", "Ann", tmp_path / "c.png", "--eye", "right", "--override")[0] == 0
    assert [record["eyes"] for record in gallery.audit.records(event="override")] == [["right"]]


@pytest.mark.parametrize("last", ["Signed", '"Signed"', "Signed\n" + "Di,d.png,yes\n" * 6000], ids=len)
def test_an_unclosed_quote_is_an_error_with_its_line(read, last):
    with pytest.raises(EdgeIrisError, match=r"line 2: .*quote"):
        read(f'name,left,consent\nAnn,a.png,"Signed form\nBob,b.png,Signed\nCy,c.png,{last}\n')


def test_a_spreadsheets_midnight_is_the_whole_day_and_its_last_date_is_no_end(run, gallery):
    ends = "Ann,a.png,2027-12-31 00:00:00\nBob,b.png,9999-12-31\nCy,c.png,31/12/9999 23:59:59"
    assert run(f"name,left,valid_until\n{ends}")[0] == 0
    site = Site(gallery.database)
    spans = [site.access(name).span(site.zone()) for name in ("Ann", "Bob", "Cy")]
    assert [end for _, end in spans] == [site.moment("2028-01-01"), None, None]


def test_the_same_list_again_gives_nothing_back_unless_that_is_asked_for(run, cli, gallery):
    text = "name,left,right,valid_until,suspended\nAnn,a.png,b.png,2030-12-31,no\nCy,c.png,,,\n"
    site = Site(gallery.database)
    run(text)
    listed = site.access("Ann")
    cli("access", "Ann", "--valid-until", "2027-03-31", "--suspend")
    cli("remove", "Ann", "--eye", "right"), cli("remove", "Cy")
    restricted = site.access("Ann")
    _, (ann, cy) = run(text)
    assert (site.access("Ann"), eyes(gallery)) == (restricted, {"Ann": {"left": 1}})
    assert all(words in ann["message"] for words in ("2027-03-31", "suspended", "right eye", "--give-back"))
    assert cy["status"] == "failed" and "--give-back" in cy["message"]
    assert run(text.replace("2030-12-31", "2027-02-28"))[1][0]["status"] == "updated"
    assert run(text, "--give-back")[0] == 0
    assert (site.access("Ann"), eyes(gallery)) == (listed, {"Ann": {"left": 1, "right": 1}, "Cy": {"left": 1}})


def test_an_erased_namesake_stays_erased(run, cli, gallery):
    run(NAMESAKES)
    cli("remove", "Sam Roe (2002)")
    assert run(NAMESAKES)[0] == 2 and eyes(gallery) == {"Sam Roe": {"left": 1}}


def test_dates_as_spreadsheets_write_them(read):
    def last_day(cell, **layout):
        (item,) = read(f'name,left,valid_until\nAnn,a.png,"{cell}"', **layout)
        return item.problem or item.details.get("valid_until")

    whole_day = "2027-12-31 00:00:00", "2027-12-31T00:00:00.000", "31.12.2027 0:00", "12/31/2027 12:00:00 AM"
    assert set(map(last_day, [*whole_day, "2027/12/31", "31-Dec-2027", "December 31, 2027"])) == {"2027-12-31"}
    assert last_day("31/12/2027 9:30") == "2027-12-31T09:30"
    assert "2027-01-02 or 2027-02-01; add --date-order" in last_day("01/02/2027")
    assert [last_day("01/02/2027", date_order=order) for order in ("dmy", "mdy")] == ["2027-02-01", "2027-01-02"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_takes_the_option_that_the_error_names(read, encoding):
    content = "name,left\r\nZoë,a.png\r\n".encode(encoding)
    with pytest.raises(EdgeIrisError, match=f"line [12]: not UTF-8 .* --encoding {encoding}"):
        read(content)
    assert read(content, encoding=encoding)[0].name == "Zoë"


def test_a_damaged_workbook_gets_a_way_on(cli, tmp_path):
    (tmp_path / "Staff.XLSX").write_bytes(b"PK\3\4\xff")
    assert "Save As, CSV UTF-8" in cli("import", tmp_path / "Staff.XLSX")[2]


def test_a_sticks_system_folders_are_skipped(saved, picture, cli, gallery, tmp_path):
    for name, eye in {"ann": 1, "$RECYCLE.BIN/S-1-5": 2, "ann/@eaDir": 3}.items():
        saved(f"stick/{name}/left.png", picture(eye, 0))
    for name in ("System Volume Information", "lost+found", "FOUND.000", ".Trashes"):
        (tmp_path / "stick" / name).mkdir()
    assert cli("import", tmp_path / "stick")[:2] == (0, "ann: enrolled\n") and eyes(gallery) == {"ann": {"left": 1}}


@pytest.mark.parametrize(
    ("piece", "cause"), [(b"a,b\n", "over 1,000 rows"), (b",", "characters"), (b'"\n",', "characters")]
)
def test_a_list_past_a_limit_is_refused_before_it_fills_the_memory(read, monkeypatch, piece, cause):
    monkeypatch.setattr("edgeiris.formats.tables.MOST_ROWS", 1000)
    monkeypatch.setattr("edgeiris.formats.tables._LARGEST", 4 << 20)
    content = b"name,left\n" + piece * (3_000_000 // len(piece))
    tracemalloc.start()
    try:
        with pytest.raises(EdgeIrisError, match=cause):
            read(content)
        assert tracemalloc.get_traced_memory()[1] < 4 * len(content)
    finally:
        tracemalloc.stop()


def test_an_absurd_image_fails_only_its_own_row(run, saved, picture, gallery):
    saved("thread.png", picture(1, 0)[:1, :1].repeat(25_000_000, 1))
    code, rows = run("name,left\nAnn,thread.png\nBob,b.png")
    assert code == 2 and "too_large" in rows[0]["message"] and list(eyes(gallery)) == ["Bob"]
