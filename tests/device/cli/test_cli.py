import csv
import io
import json

import numpy as np
import PIL.Image
import pytest


@pytest.fixture
def file(saved, picture):
    return lambda eye, number=0, side="L": saved(f"eyes/{eye:03}{side}_{number}.png", picture(eye, number))


def lines(out):
    return [json.loads(line) for line in out.splitlines()]


def test_compare_exits_like_grep_and_draws(cli, file, saved, tmp_path):
    assert cli("compare", file(1), file(1, 1), "--picture", tmp_path / "p.png")[0] == 0
    assert PIL.Image.open(tmp_path / "p.png").mode == "RGB"
    code, out, _ = cli("--json", "compare", file(1), file(2))
    assert (code, lines(out)[0]["decision"], lines(out)[0]["threshold"]) == (1, "no_match", 6)
    code, _, err = cli("compare", file(1), saved("blank.png", np.zeros((99, 99), np.uint8)))
    assert (code, err.count("\n"), "no_eye" in err) == (2, 1, True)
    assert "overwrite" in cli("compare", file(1), file(2), "--picture", file(1))[2]


def test_enrol_identify_list_and_remove(cli, file, tmp_path):
    assert cli("enroll", "ann", file(1), file(1, 1), file(2, side="R"))[0] == 0
    assert lines(cli("list", "--json")[1])[0]["eyes"] == {"left": 2, "right": 1}
    (tmp_path / "empty.png").touch()
    images = [file(2, 1), str(tmp_path / "empty.png"), file(3), file(1, 2)]
    code, out, _ = cli("identify", *images, "--json")
    assert code == 2
    assert [(row["image"], row["decision"], row["person"], row["eye"], row["reason"]) for row in lines(out)] == [
        (images[0], "match", "ann", "right", None),
        (images[1], "unusable", None, None, "empty"),
        (images[2], "no_match", None, None, None),
        (images[3], "match", "ann", "left", None),
    ]
    assert [cli("identify", *batch)[0] for batch in (images[:1], images[2:])] == [0, 1]
    code, _, err = cli("enroll", "bob", file(1, 3))
    assert (code, "already enrolled as the left eye of 'ann'" in err) == (2, True)
    assert [cli("remove", "ann")[0] for _ in range(2)] == [0, 2]
    assert cli("list")[:2] == (0, "")


def test_a_file_name_neither_guesses_an_eye_nor_forges_a_line(cli, saved, picture):
    path = saved("a\nb\x1b[2J.png", picture(1, 0))
    code, _, err = cli("enroll", "ann", path)
    assert (code, "--eye" in err, err.count("\n"), "\x1b" in err) == (2, True, 1, False)


def test_evaluate_counts_an_unreadable_image_as_a_miss(cli, file, tmp_path):
    for eye in range(1, 7):
        for number in range(4):
            file(eye, number)
    (tmp_path / "eyes/001L_9.png").touch()
    code, out, _ = cli("evaluate", tmp_path / "eyes", "--out", tmp_path / "out", "--json", "--backend", "cpu")
    (report,) = lines(out)
    assert (code, report["genuine_pairs"], report["impostor_pairs"], report["rank1"]) == (0, 40, 240, 24 / 25)
    assert [point["misses"] for point in report["operating_points"]] == [4] * 4
    door = report["open_set"]
    assert [door[key] for key in ("eyes", "probes", "missed", "strangers", "let_in")] == [3, 4, 1, 12, 0]
    assert {path.name for path in (tmp_path / "out").iterdir()} == {
        "det.png",
        "histogram.png",
        "promise.png",
        "report.json",
    }


def test_rules_round_trip_and_access_is_checked(cli, file, tmp_path):
    cli("enroll", "ann", file(1))
    cli("enroll", "bob", file(2))
    assert "no group 'staff'" in cli("access", "ann", "--groups", "staff")[2]
    rules = tmp_path / "rules.toml"
    rules.write_text('timezone = "Asia/Tokyo"\nholidays = [2027-01-01]\n[groups.staff]\nhours = ["mon 01:00-02:00"]')
    rules.write_text(shown := cli("rules", rules)[1])
    assert cli("rules", rules)[1] == shown
    (access,) = lines(
        cli("access", "ann", "--groups", "staff", "--valid-until", "2027-03-31", "--card", "26:1:2", "--json")[1]
    )
    assert access["valid_until"] == "2027-03-31T15:00:00Z"
    assert "belongs to 'ann'" in cli("access", "bob", "--card", "26:01:2")[2]
    assert "cannot read the time" in cli("access", "ann", "--valid-from", "01/02/2027")[2]
    assert "must come after" in cli("access", "ann", "--valid-from", "2028-01-01")[2]
    assert lines(cli("access", "ann", "--json")[1]) == [access]


def test_audit_search_and_export_keep_names_as_text_and_forget_the_erased(cli, file):
    cli("enroll", "=1+1", file(1))
    cli("enroll", "bob", file(2))
    (bob,) = lines(cli("audit", "--person", "bob", "--format", "jsonl")[1])
    cli("remove", "bob")
    rows = list(csv.DictReader(io.StringIO(cli("audit", "--format", "csv")[1])))
    assert [(row["event"], row["name"]) for row in rows] == [("enrolled", "'=1+1"), ("enrolled", ""), ("removed", "")]
    assert len(cli("audit", "--person", bob["person"], "--since", "2020-01-01")[1].splitlines()) == 2
    assert cli("audit", "--until", "2020-01-01")[1] == ""
    assert "intact: 3" in cli("audit", "--verify")[1]


def test_doctor_compares_back_ends_and_names_each_fix(cli, file, engines, relay, tmp_path, home):
    cli("enroll", "ann", file(1))
    config = tmp_path / "door.toml"
    config.write_text(
        '[camera]\ntype = "replay"\npath = "eyes"\n[relay]\ntype = "lcus"\nport = "relay"\n[web]\nport = 0'
    )
    code, out, _ = cli("doctor", "--config", config, "--json")
    passed = {row["part"] for row in lines(out) if row["state"] == "ok"}
    assert (code, passed) == (
        0,
        {"config", "bundle", "classic", "cpu", "tensorrt", "agreement", "gallery", "disk", "camera", "relay", "web"},
    )
    assert "drawn eyes alone" in out
    assert relay.openings == 0
    web = '[web]\ncertificate = "none"\nkey = "none"\n'
    config.write_text(web + '[camera]\ntype = "v4l2"\ndevice = "/none"\n[relay]\ntype = "lcus"\nport = "none"')
    (home / "gallery.key").chmod(0o644)
    code, out, _ = cli("doctor", "--config", config, "--json")
    failures = {row["part"]: row["detail"] for row in lines(out) if row["state"] == "fail"}
    assert (code, set(failures)) == (2, {"gallery", "camera", "relay", "web"}) and "chmod 600" in failures["gallery"]


def test_bench_covers_each_stage_on_each_back_end(cli, engines):
    rows = lines(cli("bench", "--repeats", 1, "--templates", 200, "--json")[1])
    stages = ("locate", "unwrap", "encode", "screen", "verify")
    assert {(row["backend"], row["stage"]) for row in rows} >= {(b, s) for b in ("cpu", "tensorrt") for s in stages}


def test_the_demo_runs_without_pytorch_and_leaves_the_home_alone(python, home):
    source = "import sys, runpy; sys.modules['torch'] = None; runpy.run_module('edgeiris_device', run_name='__main__')"
    done = python(source, "demo", "--json")
    assert (done.returncode, done.stderr) == (0, "")
    decisions = [row["reason"] or row["name"] for row in lines(done.stdout) if row["event"] == "decision"]
    assert decisions == ["p-001", "no_match", "p-002", "no_match", "spoof", "p-003"]
    assert [row["on"] for row in lines(done.stdout) if row["event"] == "relay"][-2:] == [True, False]
    assert not home.exists()
