"""What every page builds on, in Chromium. Each test lays its own few parts in the frame."""

from edgeiris_device.access.accounts import Accounts
from tests.device.web.browsing import expect

MODULES = "Promise.all(['api', 'dom', 'dates', 'leaving', 'live'].map((name) => import(`/static/${name}.js`)))"


def lay(visit, script):
    """`script` has the modules' exports as `ui`, notes what happens in `done`, and returns what to show."""
    visit.go("accounts")
    visit.see("Logged in as")
    visit.page.evaluate(f"""async () => {{
        Object.assign(window, {{ ui: Object.assign({{}}, ...await {MODULES}), done: [] }});
        ui.fill(document.querySelector('main'), (() => {{ {script} }})());
    }}""")


def test_dates_are_typed_or_picked_errors_use_labels_and_edits_are_not_lost_unasked(visit, desk):
    page, tokens = visit.page, Accounts(desk.database).tokens
    lay(
        visit,
        """const send = (data) => ui.call('POST', 'tokens', { name: data.get('name').trim() || null });
        const fields = [ui.dateField('Last day', 'valid_until'), ui.timeField('At', 'at')];
        return ui.guarded(ui.form(send, ui.row(ui.field('Full name', 'name'), fields), ui.submit('Save')));""",
    )
    typed = page.evaluate("""() => Object.entries({
        valid_until: ['2099-3-4', '20990304', '31.3.2099', '3/31/2099', '4 Mar 2099', 'March 4, 2099', '2099-02-30'],
        at: ['9', '0930', '12:05 am', '5pm', '24:00'],
    }).flatMap(([name, texts]) => texts.map((value) => {
        const input = Object.assign(document.forms[0][name], { value });
        input.dispatchEvent(new Event('change'));
        return input.validity.valid && input.value;
    }))""")
    assert typed[:7] == [*["2099-03-04"] * 2, *["2099-03-31"] * 2, *["2099-03-04"] * 2, False]
    assert typed[7:] == ["09:00", "09:30", "00:05", "17:00", False]
    visit.press("Pick: At")
    visit.answer("17")
    visit.answer("17:35")
    expect(page.locator("[name=at]")).to_have_value("17:35")
    for last_day, said in [("3/4/2099", "Last day: 3/4/2099 could be"), ("2099-03-04", "Full name: cannot be empty")]:
        visit.fill(valid_until=last_day)
        visit.press("Save")
        visit.see(said)
    visit.fill(name="Ann")
    visit.press("Pick: Last day")
    visit.answer("Next month")
    visit.looks_right("calendar")
    assert page.evaluate("(box => box.scrollHeight <= box.clientHeight)(document.querySelector('dialog'))")
    visit.answer("30")
    expect(page.locator("[name=valid_until]")).to_have_value("2099-04-30")

    visit.open("People")
    visit.answer("Stay here")
    assert page.url.endswith("#accounts") and not tokens()
    visit.open("People")
    visit.answer("Save them")
    visit.see("p-001")
    assert [token.name for token in tokens()] == ["Ann"]
    page.evaluate("ui.keepState({ q: 'ann' })")
    visit.open("Accounts")
    visit.see("Logged in as")
    page.evaluate("ui.guarded(document.forms[0]).old.value = 'typed'")
    page.evaluate("history.back()")
    visit.answer("Discard them")
    expect(page).to_have_url(f"{visit.url}/#people")
    assert page.evaluate("ui.pageState()") == {"q": "ann"}


def test_a_dialog_is_typed_in_by_touch_and_a_note_that_moves_its_button_loses_no_tap(visit):
    lay(
        visit,
        """const note = ui.h('h1');
        const name = ui.field('Name', 'name', { onchange: () => ui.fill(note, 'A long note. '.repeat(9)) });
        const ask = (close) => ui.form((data) => close(data.get('name')), note, name, ui.actions(ui.submit('Save')));
        return ui.button('Rename', async () => ui.toast(`Renamed ${await ui.dialog(ask)}`));""",
    )
    visit.press("Rename")
    visit.type("name", "b", "o")
    visit.looks_right("dialog-keyboard")
    visit.answer("Save")
    visit.see("Renamed bo")


def test_a_live_list_keeps_a_tap_takes_no_second_one_and_says_when_it_is_not_live(visit):
    page = visit.page
    lay(
        visit,
        """const list = ui.h('div');
        const line = (name) => {
            const label = `${done.includes(`Lock ${name}`) ? 'Open' : 'Lock'} ${name}`;
            return [ui.h('input', { name }), ui.button(label, () => { done.push(label); show(names); })];
        };
        window.show = (names) => ui.patch(list, ui.table(['', ''], (window.names = names).map(line), '', names));
        window.watch = () => void ui.poll(new AbortController().signal, 200, () => ui.call('GET', 'session'));
        return [show(['north', 'south']), ui.h('p.banner.good', {}, 'All is well')];""",
    )
    visit.double_tap("Lock north")
    visit.fill(south="half typed")
    page.evaluate("show(['east', 'south', 'west'])")
    expect(page.locator("[name=south]:focus")).to_have_value("half typed")
    page.get_by_role("button", name="Lock south").hover()
    page.mouse.down()
    page.evaluate("void show(['first', 'east', 'south'])")
    page.mouse.up()
    expect(page.get_by_role("button", name="Open south")).to_be_visible()
    assert page.evaluate("done") == ["Lock north", "Lock south"]

    stalled = []
    page.route("**/api/session", lambda route: stalled.append(route))
    page.evaluate("watch()")
    expect(page.locator("#not-live")).to_contain_text("(UTC): the device does not answer")
    expect(page.get_by_text("All is well")).to_be_hidden()
    visit.looks_right("not-live")
    page.unroute("**/api/session")
    visit.see("All is well")
    page.context.set_offline(True)
    visit.see("Not live since")
    assert page.evaluate("ui.session.timezone = 'Asia/Tokyo', ui.when('2027-01-01T20:00Z')") == "2027-01-02 05:00:00"
