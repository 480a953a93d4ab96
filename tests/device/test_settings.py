import pytest

from edgeiris_device.access.hours import Hours, check_typed
from edgeiris_device.access.site import Site
from edgeiris_device.config.web import WebConfig
from edgeiris_device.settings import ConfigError, read_settings


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# a comment\n" + "a." * 60_000 + "a = 1", "line 2: a key has over 8 dotted parts"),
        ("[" + '"a.b" . ' * 20_000 + "a]", "dotted parts"),
        ("x = {y = 1, " + "'a'." * 20_000 + "a = 1}", "dotted parts"),
        ("x = " + "[" * 100_000, "nested"),
        ("port = " + "9" * 100_000, "too long"),
        ("[a]\n" * 100_000, "larger than 256 KiB"),
        ("port = [" + "1," * 20_000 + "]", "port: should be a valid integer"),
        ('key = "~nobody-here/web.key"', "key: ~nobody-here is nobody's home folder"),
        ("port =\xa08080", "line 1.*no-break space"),
        ('key = "a\\u0000"', "key: a path cannot hold a NUL"),
    ],
    ids=lambda text: text[:12],
)
def test_an_absurd_file_is_refused_in_one_short_line(tmp_path, text, cause):
    (tmp_path / "web.toml").write_text(text)
    with pytest.raises(ConfigError, match=cause) as refusal:
        read_settings(WebConfig, tmp_path / "web.toml")
    assert len(str(refusal.value)) < len(str(tmp_path)) + 150


def test_full_stops_in_a_text_are_not_a_dotted_key(tmp_path):
    wording = "I agree, of course. " + "Yes. " * 30 + "Signed: " + "." * 80
    (tmp_path / "web.toml").write_text(f'# {"." * 100}\nconsent = "{wording}"')
    assert read_settings(WebConfig, tmp_path / "web.toml").consent == wording


@pytest.mark.parametrize(
    ("period", "readings"),
    [
        ("9:00-5:00", "09:00-17:00 .* 09:00-24:00, and 00:00-05:00"),
        ("08:30 - 04:30", "08:30-16:30 .* 00:00-04:30"),
        ("12:00-1:00", "12:00-13:00 .* 00:00-01:00"),
        ("1:00-5:00", "13:00-17:00 .* 01:00-05:00"),
    ],
)
def test_hours_that_may_be_on_the_twelve_hour_clock_are_refused_but_stored_ones_still_read(period, readings):
    with pytest.raises(ValueError, match=readings):
        check_typed(f"mon-fri {period}")
    assert Hours.parse(f"mon-fri {period}").days == set(range(5))


def test_a_rules_file_means_what_its_author_meant(cli, gallery, tmp_path):
    (rules := tmp_path / "rules.toml").write_text('timezone = "UTC"\n[groups.staff]\nhours = ["mon-fri 9:00-5:00"]')
    code, _, err = cli("rules", rules)
    assert code == 2 and "09:00-17:00" in err and not Site(gallery.database).has_rules()
    rules.write_text('timezone = "UTC"\n[groups.Default]\nhours = ["sat 01:00-02:00"]')
    assert cli("rules", rules)[0] == 0
    assert Site(gallery.database).rules().hours("default") == [Hours.parse("sat 01:00-02:00")]


def test_plain_hours_are_taken():
    periods = "22:00-06:00", "18:00-2:00", "8:00-12:00", "01:00-05:00", "08:00-00:00", "0:00-24:00", "9:00-17:00"
    assert not any(map(check_typed, ["always", *(f"sat {period}" for period in periods)]))
