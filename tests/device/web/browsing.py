"""The pages in Chromium, by touch at 800×480. With EDGEIRIS_SCREENSHOTS=DIR, each step is saved there as a picture."""

import os
import re

import pytest

from tests.device.web.serving import ACCOUNT, PASSWORD

playwright = pytest.importorskip("playwright.sync_api", reason="needs Playwright, from the dev extra")
expect = playwright.expect
PATIENCE = 60_000  # milliseconds, for every wait: the machine may be busy
expect.set_options(timeout=PATIENCE)
SIZES = {"kiosk": {"width": 800, "height": 480}, "desktop": {"width": 1280, "height": 800}}
MARKUP = '<img src=x onerror="document.title=1">'
_FLAWS = """() => [
    ...[...document.querySelectorAll('html, main, dialog')].filter((each) => each.scrollWidth > each.clientWidth),
    ...[...document.querySelectorAll('button, nav a')].filter((each) => each.offsetWidth && each.offsetHeight < 44),
].map((each) => each.outerHTML.slice(0, 100))"""


class Visit:
    """One tab. A script's error, a breach of the content policy or a request to elsewhere is noted in `trouble`."""

    def __init__(self, page, url, trouble, size="kiosk"):
        self.page, self.url, self.trouble, self.size = page, url, trouble, size
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", trouble.append)
        page.on("console", lambda said: "Content Security" in said.text and trouble.append(said.text))
        page.on("request", lambda sent: re.match(f"(blob:)?{url}|data:", sent.url) or trouble.append(sent.url))

    def another_tab(self):
        return Visit(self.page.context.new_page(), self.url, self.trouble, self.size)

    def log_in(self, name=ACCOUNT, password=PASSWORD):
        """By the form."""
        self.page.goto(self.url)
        self.fill(name=name, password=password)
        self.press("Log in")

    def go(self, page, name=ACCOUNT, password=PASSWORD):
        """Straight to a page, such as "people", logged in."""
        assert self.page.request.post(f"{self.url}/api/session", data={"name": name, "password": password}).ok
        self.page.goto(f"{self.url}/#{page}")

    def press(self, name, role="button", within=None):
        target = (within or self.page).get_by_role(role, name=name, exact=True).first
        target.tap() if self.size == "kiosk" else target.click()

    def answer(self, name):
        self.press(name, within=self.page.get_by_role("dialog"))

    def double_tap(self, name, within=None):
        """The second tap lands on whatever has taken the button's place by then."""
        target = (within or self.page).get_by_role("button", name=name, exact=True).first
        target.tap(trial=True)
        box = target.bounding_box()
        for _ in range(2):
            self.page.touchscreen.tap(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    def open(self, name):
        self.press(name, "link", self.page.get_by_role("navigation"))

    def fill(self, **values):
        for name, value in values.items():
            self.page.locator(f"[name={name}]").last.fill(value)

    def type(self, name, *keys):
        """Into a field, on the page's own keyboard."""
        self.page.locator(f"[name={name}]").last.tap()
        for key in keys:
            self.press(key, within=self.page.locator(".keyboard"))

    def see(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()

    def looks_right(self, step):
        """At both sizes: nothing scrolls sideways, and each button is large enough for a finger."""
        for size in sorted(SIZES, key=self.size.__eq__):
            self.page.set_viewport_size(SIZES[size])
            assert self.page.evaluate(_FLAWS) == [], size
            if folder := os.environ.get("EDGEIRIS_SCREENSHOTS"):
                expect(self.page.locator("#toast")).to_be_hidden()
                self.page.screenshot(path=f"{folder}/{size}-{step}.png")
