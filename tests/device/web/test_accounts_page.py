"""Logging in and out, accounts and tokens, in Chromium."""

from edgeiris_device.access.accounts import Accounts
from tests.device.web.browsing import expect
from tests.device.web.serving import ACCOUNT, PASSWORD


def test_the_keyboard_logs_in_and_an_operator_is_added(visit):
    page = visit.page
    visit.log_in(password="not the password")
    visit.see("Wrong name or password")
    assert not page.locator("[type=password]").count()  # which the browser would offer to save
    expect(page.locator("[name=password]")).to_have_css("-webkit-text-security", "disc")
    visit.fill(name="", password=PASSWORD)
    visit.type("name", "⇧", "à–ï", "É", "ł–ž", "ø", "x", "⌫", "n")
    expect(page.locator("[name=name]")).to_have_value("Éøn")
    visit.looks_right("login")
    visit.fill(name="admi")
    visit.type("name", "n", "↵")

    visit.open("Accounts")
    assert page.evaluate("(nav => nav.scrollHeight <= nav.clientHeight)(document.querySelector('nav'))")
    page.get_by_label("New account").fill("desk")
    visit.fill(password=PASSWORD, again=PASSWORD)
    held = []
    page.route("**/api/accounts", lambda route: held.append(route), times=1)
    with page.expect_request("**/api/accounts"):
        visit.press("Add")
    expect(page.locator("button[aria-busy=true]")).to_have_css("animation-name", "working")
    held[0].continue_()
    expect(page.get_by_role("cell", name="desk")).to_be_visible()
    visit.looks_right("accounts")
    visit.press("Log out")
    expect(page.get_by_role("button", name="Log in")).to_be_visible()
    visit.go("people", "desk")
    page.reload()
    visit.press("p-001", "link")
    visit.see("Suspend")
    assert not page.get_by_role("button", name="Erase").count() + page.get_by_role("link", name="Audit").count()


def test_tokens_are_shown_and_end_with_their_maker_and_a_password_is_typed_twice(visit, desk):
    page, accounts = visit.page, Accounts(desk.database)
    accounts.add("bo", "administrator", PASSWORD)
    accounts.add_token("payroll", "operator", "bo")
    visit.go("accounts")
    page.get_by_label("New token").fill("monitor")
    visit.press("Add a token")
    expect(secret := page.get_by_role("dialog").locator("code")).to_be_in_viewport(ratio=1)
    assert accounts.with_token(secret.text_content()).name == "monitor"
    visit.looks_right("token")
    visit.answer("Done")
    visit.press("Remove", within=page.get_by_role("row", name="bo Administrator"))
    visit.see("stop working too: payroll")
    visit.answer("Remove")
    expect(page.get_by_text("payroll")).to_have_count(0)

    new, again = "blue door at dusk", page.get_by_label("The new one again")
    visit.fill(old="a guess", new=new)
    for old, repeated, said in [
        ("a guess", "blue door at dawn", "two passwords differ"),
        ("a guess", new, "Your password: that is not"),
        (PASSWORD, new, "Your password is changed"),
    ]:
        visit.fill(old=old)
        again.fill(repeated)
        visit.press("Change")
        visit.see(said)
    visit.answer("Log in again")
    visit.see("Door screen")
    assert accounts.with_password(ACCOUNT, new)


def test_an_idle_tab_logs_out_only_once_every_tab_is_idle(visit):
    clock = visit.page.context.clock
    clock.install()
    visit.go("accounts")
    idle = visit.another_tab()
    idle.page.goto(f"{visit.url}/#accounts")
    idle.see("Logged in as")
    clock.fast_forward("08:00")
    visit.page.get_by_text("Logged in as").tap()
    clock.fast_forward("08:00")
    assert all(tab.page.get_by_text("Logged in as").is_visible() for tab in (visit, idle))
    clock.fast_forward("03:00")
    for tab in (visit, idle):
        tab.see("Door screen")
