from contextlib import closing
from itertools import islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeiris import GalleryError
from edgeiris.storage.audit import AuditLog
from edgeiris.storage.database import Database
from edgeiris.storage.runs import without
from tests.library.storage.raw import damage, raw


@pytest.mark.parametrize(
    "tampering",
    [
        "DELETE FROM audit WHERE number = 1",
        "DELETE FROM audit WHERE number = 3",
        "DELETE FROM audit WHERE number = 5",
        "DELETE FROM audit",
        "DELETE FROM settings",
        "UPDATE audit SET time = time + 1 WHERE number = 2",
        "UPDATE audit SET sealed = (SELECT sealed FROM audit WHERE number = 1) WHERE number = 2",
    ],
)
def test_tampering_with_the_audit_log_shows(gallery, home, tampering):
    for number in range(5):
        gallery.audit.append("decision", score=number)
    assert gallery.audit.verify() == 5
    raw(home, tampering)
    with pytest.raises(GalleryError, match=r"tampered|altered"):
        gallery.audit.verify()


def test_retention_drops_the_oldest_and_trusts_no_doubted_time(gallery):
    for at, doubted in ((100, False), (5, True), (300, False), (6, True), (500, False)):
        gallery.audit.append("decision", at, time_doubted=doubted)
    for before, keep, left in ((200, 99, [2, 3, 4, 5]), (400, 99, [4, 5]), (None, 1, [5])):
        gallery.audit.prune(before, keep)
        assert [record["number"] for record in gallery.audit.records()] == left
        assert gallery.audit.verify() == len(left)


@pytest.fixture
def log(home):
    with closing(Database(home)) as database:
        log = AuditLog(database)
        for number in range(5):
            log.append("decision", 100 * (number + 1), person="a" * 24)
        yield log


@pytest.mark.parametrize("harm", ["sealed = x'00'", "sealed = 7", "sealed = CAST(x'ff' AS TEXT)", "time = 1e300"])
def test_one_damaged_record_hides_no_other_and_is_never_passed_off_as_whole(log, home, cli, harm):
    raw(home, f"UPDATE audit SET {harm} WHERE number = 2")
    for form in ("text", "csv", "jsonl"):
        code, out, err = cli("audit", "--format", form, "--person", "a" * 24)
        assert (code, out.count("damaged"), out.count("a" * 24), "damaged records" in err) == (0, 1, 4, True)
    assert "1 record (2)" in cli("audit", "--verify")[2]
    assert cli("salvage")[:2] == (0, "wrote off 1 record (2) of the audit log\n")
    code, out, _ = cli("audit", "--verify")
    assert (code, "intact" in out, "wrote off 1 record (2)" in out) == (0, False, True)
    damage(home, "audit", "number = 4")
    assert "1 record (4)" in cli("audit", "--verify")[2]


def test_retention_goes_past_a_damaged_record_and_notes_it(log, home):
    damage(home, "audit", "number = 2")
    log.prune(350, 99)
    assert [(own["number"], own.get("missing")) for own in log.records()] == [(4, None), (5, None), (6, 1)]


def test_skipped_numbers_are_no_loss_and_do_not_count_against_retention(log):
    log.skip_to(3)
    log.skip_to(10**12)
    assert (log.append("decision", 600), log.verify(), log.caveats()) == (10**12, 6, [])
    for keep, left in ((6, [1, 2, 3, 4, 5, 10**12]), (2, [5, 10**12]), (1, [10**12])):
        log.prune(None, keep)
        assert [own["number"] for own in log.records()] == left and log.verify() == keep


_RUNS = st.lists(st.tuples(st.integers(0, 30), st.integers(0, 6)).map(lambda own: (own[0], sum(own))), max_size=5)


@given(st.sets(st.integers(0, 8)), _RUNS)
def test_runs_subtract_as_sets_do(starts, others):
    def numbers(runs):
        return [number for first, last in runs for number in range(first, last + 1)]

    runs = [(4 * start, 4 * start + 2) for start in starts]
    assert numbers(without(runs, others)) == sorted({*numbers(runs)} - {*numbers(others)})


@pytest.mark.parametrize("newest_first", [False, True])
@pytest.mark.parametrize(("number", "flipped_to"), [(3, 19), (4, 0), (2, 6)])
def test_a_flipped_bit_in_a_records_number_does_not_send_a_search_round_for_ever(
    home, newest_first, number, flipped_to
):
    with closing(Database(home)) as database:
        for _ in range(5):
            AuditLog(database).append("decision", 0.5)
    ((sealed,),) = raw(home, f"SELECT sealed FROM audit WHERE number = {number}")
    content = bytearray((home / "gallery.db").read_bytes())
    at = content.index(sealed) - 8 - 5  # before the time and the row's header
    content[content.rindex(number, 0, at + 1)] = flipped_to
    (home / "gallery.db").write_bytes(content)
    with closing(Database(home)) as database:
        found = list(islice(AuditLog(database).records(newest_first=newest_first, show_damaged=True), 50))
        assert len(found) < 10 and len({own["number"] for own in found if own["event"] == "decision"}) == 4
        assert AuditLog(database).lost() == [(number, number)]
