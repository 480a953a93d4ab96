"""A list without images: what it changes, and what it leaves alone."""

import io
import json
import subprocess
import sys
from contextlib import closing
from datetime import date

import pytest
import xlsxwriter

from edgeiris import EdgeIrisError
from edgeiris.storage.audit import AuditLog
from edgeiris.storage.database import Database
from edgeiris.storage.fleet.local_changes import LocalChanges
from edgeiris.storage.people import People
from edgeiris_device.access.facility import FACILITY
from edgeiris_device.transfer.bulk_apply import Outdated, apply_list
from edgeiris_device.transfer.bulk_layout import Layout
from edgeiris_device.transfer.bulk_list import columns_of, open_list, people_in
from edgeiris_device.transfer.bulk_plan import Choices, make_plan
from tests.device.fleet.paired import Device, make_site, rules

STAFF = """First Name,Surname,Employee #,Department,End Date,Status,Badge No.,E-mail
Ann,Lee,0012,Nursing,31/12/2030,Active,00451,ann@example.org
Sam,Roe,1001,nursing;pharmacy,,Active,452,
Sam,Roe,2002,Pharmacy,,Active,,
"""
RULES = rules(nursing="always", pharmacy="always")


@pytest.fixture
def desk(tmp_path):
    device = Device(tmp_path / "desk")
    device.site.set_rules(RULES)
    return device


def run(device, content, dry=False, expect=None, give_back=(), suspend_missing=False, leavers=0, **layout):
    name, content = ("staff.xlsx", content) if isinstance(content, bytes) else ("staff.csv", content.encode())
    layout = Layout(**{"facility": "123"} | layout)
    columns = columns_of(device.database, name, open_list(name, content, layout), layout)
    work = device.database, people_in(columns), Choices(give_back, suspend_missing, leavers)
    return make_plan(*work) if dry else apply_list(*work, columns, expect)


def statuses(plan):
    return [step.status for step in plan.steps]


def details(device):
    return {person.name: person.details for person in device.people.all()}


def numbered(numbers):
    return "Name,Staff ID\n" + "".join(f"Person {number},{number}\n" for number in numbers)


def workbook(fill):
    with xlsxwriter.Workbook(content := io.BytesIO(), {"in_memory": True}) as book:
        fill(book)
    return content.getvalue()


def test_common_headings_need_no_mapping_and_namesakes_are_two_people(desk):
    assert statuses(run(desk, STAFF, dry=True)) == ["added"] * 3 and not desk.names()
    run(desk, STAFF)
    assert details(desk) == {
        "Ann Lee": {"number": "0012", "groups": ["nursing"], "valid_until": "2030-12-31", "card": "26:123:451"},
        "Sam Roe": {"number": "1001", "groups": ["nursing", "pharmacy"], "card": "26:123:452"},
        "Sam Roe (2002)": {"number": "2002", "groups": ["pharmacy"]},
    }
    assert statuses(run(desk, STAFF.replace("0012", "12").upper(), facility=None)) == ["unchanged"] * 3


def test_a_later_list_renames_and_restricts_and_gives_back_only_what_is_asked(desk):
    run(desk, STAFF)
    desk.site.set_access("Sam Roe (2002)", {"suspended": True})
    later = STAFF.replace("Lee", "Kim").replace("2030", "2031").replace("nursing;pharmacy", "nursing")
    plan = run(desk, later)
    assert [(step.status, *step.withheld) for step in plan.steps] == [
        ("updated", "valid_until"),
        ("updated",),
        ("unchanged", "suspended"),
    ]
    assert details(desk)["Ann Kim"]["valid_until"] == "2030-12-31"
    edit = next(AuditLog(desk.database).records(event="edited", newest_first=True))
    assert edit["changed"] == {"groups": [["nursing", "pharmacy"], ["nursing"]]}
    run(desk, later, give_back=["dates"])
    assert details(desk)["Ann Kim"]["valid_until"] == "2031-12-31" and desk.site.access("Sam Roe (2002)").suspended
    assert "keep their name" in run(desk, STAFF).steps[0].withheld["erased"] and "Ann Kim" in desk.names()
    assert run(desk, STAFF, give_back=["erased"]).steps[0].name == "Ann Lee"


def test_somebody_erased_stays_erased_under_a_new_surname_and_a_namesake_is_welcome(desk):
    run(desk, STAFF)
    desk.people.remove("Ann Lee")
    later = STAFF.replace("Lee", "Kim") + "Ann,Lee,77\n"
    assert statuses(run(desk, later)) == ["failed", "unchanged", "unchanged", "added"]
    assert statuses(run(desk, later, give_back=["erased"]))[0] == "added"


def test_a_number_that_was_reused_does_not_hand_over_somebodys_eyes(desk):
    desk.enrol("Bob Poe", number="12")
    assert "belongs to 'Bob Poe'" in str(run(desk, STAFF).steps[0].error)


def test_somebody_without_a_number_is_linked_only_where_that_is_certain(desk):
    desk.enrol("ANN LEE"), desk.enrol("Sam Roe")
    assert statuses(run(desk, STAFF)) == ["updated", "failed", "failed"]
    assert details(desk)["ANN LEE"]["number"] == "0012" and details(desk)["Sam Roe"] == {}
    desk.site.set_access("Sam Roe", {"card": "26:123:452"})
    assert statuses(run(desk, STAFF)) == ["unchanged", "updated", "added"]
    assert details(desk)["Sam Roe"]["number"] == "1001"


def test_names_that_differ_only_in_case_are_not_two_people(desk):
    desk.enrol("Zoë Lee"), desk.enrol("Bo")
    for attempt in (lambda: desk.people.add("ZOË  lee"), lambda: desk.site.set_access("Bo", {}, "zoë lee")):
        with pytest.raises(EdgeIrisError, match="called 'Zoë Lee' already"):
            attempt()
    desk.site.set_access("Bo", {}, "BO")
    assert statuses(run(desk, "name\nzoë lee\nbo")) == ["unchanged"] * 2


def test_only_employees_who_have_left_are_suspended_and_a_cut_off_list_suspends_nobody(desk):
    desk.enrol("Visitor")
    run(desk, numbered(range(1, 21)))
    with pytest.raises(EdgeIrisError, match=r"15 of 20 .* cut off.* --leavers 15"):
        run(desk, numbered(range(1, 6)), suspend_missing=True)
    with pytest.raises(EdgeIrisError, match="only a list with employee numbers"):
        run(desk, "name\nVisitor", suspend_missing=True, leavers=20)
    run(desk, numbered(range(1, 19)) + "Person 19,#REF!", suspend_missing=True)
    assert [name for name, own in details(desk).items() if own.get("suspended")] == ["Person 20"]
    assert statuses(run(desk, numbered(range(1, 6)), suspend_missing=True, leavers=14)).count("suspended") == 14


def test_each_row_in_doubt_fails_with_its_cause(desk):
    rows = {
        "A,1,,,On leave,": "--status 'On leave=active'",
        "B,2,,,,7": "--facility",
        "C,3,01/02/2027,,,": "--date-order",
        "D,4,,cellar,,": "no group 'cellar'",
        "E,5,,,,26:1:1": "to 2 people",
        "F,6,,,,26:1:1": "to 2 people",
        "#N/A,7,,,,": "gave no value",
        "Printed on Monday\nTotal,28,,,,7": "may be a note",
    }
    plan = run(desk, "\n".join(["name,emp no,expires,groups,status,card", *rows]), facility=None)
    assert all(cause in str(step.error) for cause, step in zip(rows.values(), plan.steps, strict=True))
    assert not desk.names()


def test_a_mapping_is_made_once(desk):
    said = {"Vorname": "first_name", "Nachname": "surname", "Nr": "employee_number", "Bis": "valid_until", "Ort": None}
    first = "Personal\n\nVorname;Nachname;Nr;Bis;Ort;Status\nAnn;Lee;1;01.02.2030;Ulm;aktiv"
    run(desk, first, columns=said, date_order="dmy", statuses={"aktiv": "active"})
    run(desk, "Status;Nr;Nachname;Vorname;Ort;Bis\nAktiv;2;Poe;Bo;Ulm;03.04.2030")
    assert [own["valid_until"] for own in details(desk).values()] == ["2030-02-01", "2030-04-03"]
    with pytest.raises(EdgeIrisError, match="no column is known to hold the name"):
        run(desk, "Vorname;Nachname;Nr;Bis;Ort;Gesperrt\nCy;Poe;3;;;ja")


def test_what_is_applied_is_what_was_previewed(desk):
    code = run(desk, STAFF, dry=True).code
    desk.enrol("Ann Lee")
    with pytest.raises(Outdated):
        run(desk, STAFF, expect=code)
    code = run(desk, STAFF, dry=True).code
    desk.enrol("Somebody Else")
    assert statuses(run(desk, STAFF, expect=code)) == ["updated", "added", "added"]


def test_a_suspension_while_the_list_is_worked_out_is_not_overwritten(desk, monkeypatch):
    run(desk, STAFF)
    prepared = People.prepared

    def meanwhile(*arguments):
        monkeypatch.undo()
        desk.site.set_access("Ann Lee", {"suspended": True})
        return prepared(*arguments)

    monkeypatch.setattr(People, "prepared", meanwhile)
    run(desk, STAFF.replace("2030", "2029"))
    assert (details(desk)["Ann Lee"]["valid_until"], details(desk)["Ann Lee"]["suspended"]) == ("2029-12-31", True)


def test_a_list_that_cannot_be_stored_whole_leaves_nothing(desk, monkeypatch):
    monkeypatch.setattr(AuditLog, "changes", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        run(desk, STAFF)
    assert not desk.names() and not desk.database.setting(FACILITY)


def test_two_kiosks_that_import_one_list_apart_end_with_one_person_for_each_number(tmp_path):
    one, other, door = make_site(tmp_path, kiosks=2).all
    one.site.set_rules(RULES)
    run(one, "name\nVisitor")
    one.stick_to(other)
    run(one, STAFF), run(other, STAFF, facility=None)
    one.enrol("Ann Lee"), other.enrol("Sam Roe"), other.people.remove("Sam Roe (2002)")
    run(other, STAFF.replace("Active,00451", "Left,00451"))
    one.stick_to(other), other.stick_to(one, door)
    assert one.state() == other.state() == door.state()
    assert [(own.name, own.eyes) for own in door.people.all()][:2] == [
        ("Ann Lee", {"left": 1}),
        ("Sam Roe", {"left": 1}),
    ]
    assert (door.refusal("Ann Lee"), door.refusal("Sam Roe")) == ("suspended", None)
    assert statuses(run(one, STAFF)) == ["unchanged", "unchanged", "failed"]
    run(one, STAFF, give_back=["suspended", "erased"])
    one.stick_to(door)
    assert not door.refusal("Ann Lee") and len(door.names()) == 4
    with pytest.raises(EdgeIrisError, match="import the list on one"):
        run(door, STAFF)


def test_no_suspension_waits_behind_the_newcomers(tmp_path):
    (kiosk,) = make_site(tmp_path, doors=0).all
    run(kiosk, numbered([1, 2]))
    kiosk.ledger.collect_all()
    kiosk.site.set_access("Person 1", {"suspended": True})
    run(kiosk, numbered([1, *range(3, 40)]), suspend_missing=True)
    assert {kiosk.people.id_named(f"Person {n}") for n in (1, 2)} <= LocalChanges(kiosk.database).newest_subjects(10)


def test_a_workbook_as_people_keep_it(desk):
    def fill(book):
        book.add_worksheet("Read me").write_row(0, 0, ["Kept by", "HR"])
        sheet, old = book.add_worksheet("Staff"), book.add_worksheet("Old")
        old.write_column(0, 0, ["Name", "Gone"]), old.hide()
        sheet.merge_range(0, 1, 0, 4, "All staff")
        sheet.write_row(2, 1, ["Full name", "Employee ID", "Expiry date", "Badge", "Group"])
        sheet.write_row(3, 1, ["Ann Lee", 12, None, 451.0])
        sheet.write(3, 3, date(2030, 1, 2), book.add_format({"num_format": "mm/dd/yy"}))
        sheet.write_formula(4, 1, '="Bo "&"Poe"', None, "Bo Poe"), sheet.write(4, 2, "007")
        sheet.merge_range(3, 5, 4, 5, "nursing")
        for row, value in ((6, "#N/A"), (7, "")):
            sheet.write_row(row, 1, [f"Row {row}", row + 100]), sheet.write_formula(row, 3, "=Old!A9", None, value)
        sheet.write_row(8, 1, ["Long", 12345678901234567]), sheet.write_row(9, 1, ["Hidden", 9])
        sheet.set_row(9, options={"hidden": True})

    with pytest.raises(EdgeIrisError, match="row 10; add --hidden-rows"):
        run(desk, workbook(fill))
    problems = [str(step.error) for step in run(desk, workbook(fill), hidden_rows="skip").steps[2:]]
    assert all(cause in own for cause, own in zip(["#N/A", "no value", "lost digits"], problems, strict=True))
    assert details(desk) == {
        "Ann Lee": {"number": "12", "valid_until": "2030-01-02", "card": "26:123:451", "groups": ["nursing"]},
        "Bo Poe": {"number": "007", "groups": ["nursing"]},
    }


def test_of_two_sheets_with_a_list_one_must_be_named(desk):
    content = workbook(lambda book: [book.add_worksheet(own).write_column(0, 0, ["Name", own]) for own in "AB"])
    with pytest.raises(EdgeIrisError, match="sheets 'A', 'B'; name one, as with --sheet A"):
        run(desk, content)
    assert run(desk, content, sheet="b").steps[0].name == "B"


def test_a_small_workbook_that_unpacks_to_something_huge_is_refused(desk):
    def fill(book):
        sheet = book.add_worksheet()
        sheet.write("A1", "Name"), sheet.write("XFD1048576", "x")

    with pytest.raises(EdgeIrisError, match="too large once it is unpacked"):
        run(desk, workbook(fill))


def test_the_command_previews_and_applies_with_no_model(cli, tmp_path):
    (tmp_path / "staff.csv").write_text(numbered([1, 2]))
    arguments = "--home", str(tmp_path / "new"), "import", str(tmp_path / "staff.csv"), "--json"
    code, previewed, said = cli(*arguments, "--dry-run")
    assert code == 0 and not (tmp_path / "new").exists()
    expect = said.split("--expect ")[1].split()[0]
    program = "import sys, edgeiris_device.cli as c; sys.exit(c.main() or bool({'numpy', 'cv2'} & {*sys.modules}))"
    applied = subprocess.run([sys.executable, "-c", program, *arguments, "--expect", expect], capture_output=True)
    assert (applied.returncode, applied.stdout.decode()) == (0, previewed)
    assert json.loads(previewed.splitlines()[0])["status"] == "added"
    assert "changed since the preview" in cli(*arguments, "--expect", expect)[2]
    with closing(Database(tmp_path / "new")) as database:
        assert People(database).count() == 2
