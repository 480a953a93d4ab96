"""The staff list: its preview and its import, beside a bare read of the same file.

python -m tests.peers.staff_list [ROWS...]
"""

import csv
import io
import resource
import shutil
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing, contextmanager
from datetime import date, timedelta
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import xlsxwriter
from playwright.sync_api import sync_playwright

from edgeiris.storage.audit import AuditLog
from edgeiris.storage.database import Database
from edgeiris_device.access.accounts import Accounts
from edgeiris_device.access.facility import set_facility
from edgeiris_device.simulation.soak.rig import wait_until
from tests.device.fleet.paired import make_site, rules
from tests.device.fleet.rig import Fleet
from tests.device.web.serving import ACCOUNT, PASSWORD, pages_of
from tests.peers.table import Row

_GROUPS = "nursing", "pharmacy", "cleaning", "office"
_TARGET_SECONDS = 3.0
_BARE = {
    ".csv": "import csv, sys; list(csv.reader(open(sys.argv[1], newline='')))",
    ".xlsx": "import python_calamine as c, sys; c.load_workbook(sys.argv[1]).get_sheet_by_index(0).to_python()",
}


def write_lists(folder, count, shorter=0):
    """Every name is had by two people. Each last day is `shorter` days earlier."""
    header = [
        "First name",
        "Surname",
        "Employee ID",
        "Department",
        "Start date",
        "End date",
        "Status",
        "Badge",
        "Email",
    ]
    rows = [
        [
            *(f"Given{n // 2 % 97}", f"Family{n // 2}", 100_000 + n, _GROUPS[n % 4]),
            *(date(2010, 1, 1) + timedelta(n % 4000), date(2040, 1, 1) + timedelta(n % 1000 - shorter)),
            *("Active", n + 1, f"p{n}@example.org"),
        ]
        for n in range(count)
    ]
    csv.writer(text := io.StringIO()).writerows([header, *rows])
    (folder / "staff.csv").write_text(text.getvalue())
    with xlsxwriter.Workbook(folder / "staff.xlsx", {"default_date_format": "dd/mm/yyyy"}) as book:
        sheet = book.add_worksheet()
        for at, cells in enumerate([header, *rows]):
            sheet.write_row(at, 0, cells)
    return folder / "staff.csv", folder / "staff.xlsx"


def timed(*arguments):
    """The seconds that Python takes over them, by the clock and of the processor."""

    def clocks():
        return time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = clocks()
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
    return [after - start for start, after in zip(before, clocks(), strict=True)]


def command(name, home, file, *options):
    bare, _ = timed("-c", _BARE[file.suffix], file)
    wall, cpu = timed("-m", "edgeiris_device", "--home", home, "import", file, *options)
    figure = f"{wall:.2f} s ({cpu:.2f} s of CPU), {wall / bare:.0f} times a bare read of {bare:.2f} s"
    return Row(name, figure, f"{_TARGET_SECONDS:.0f} s", wall <= _TARGET_SECONDS) if options else Row(name, figure)


def in_page(name, page, url, file):
    page.goto("about:blank")
    page.goto(f"{url}/#import")
    page.get_by_text("Choose a file").wait_for()
    start = time.perf_counter()
    page.set_input_files("[type=file]", file)
    page.locator(".totals").wait_for(timeout=600_000)
    wall = time.perf_counter() - start
    return Row(name, f"{wall:.2f} s", f"{_TARGET_SECONDS:.0f} s", wall <= _TARGET_SECONDS)


@contextmanager
def door_writing(home):
    """Writes audit records as a door on this device does, and lists how long each took."""
    waits, over = [], threading.Event()

    def write():
        with closing(Database(home)) as database:
            while not over.wait(0.02):
                start = time.perf_counter()
                AuditLog(database).append("granted")
                waits.append(time.perf_counter() - start)

    (thread := threading.Thread(target=write)).start()
    try:
        yield waits
    finally:
        over.set()
        thread.join()


def staff_list(folder, count, browser):
    (kiosk,) = make_site(folder, doors=0).all
    kiosk.site.set_rules(rules(**dict.fromkeys(_GROUPS, "always")))
    set_facility(kiosk.database, "26:123")
    Accounts(kiosk.database).add(ACCOUNT, "administrator", PASSWORD)
    with pages_of(kiosk.folder) as url, closing(browser.new_context()) as context:
        context.request.post(f"{url}/api/session", data={"name": ACCOUNT, "password": PASSWORD})
        page = context.new_page()
        for shorter, gallery in enumerate(("an empty gallery", "a gallery that has them, each changed")):
            files = write_lists(folder, count, shorter)
            for file in files:
                name = f"{count:,} rows of {file.suffix} previewed on {gallery}"
                yield command(f"{name}, by command", kiosk.folder, file, "--dry-run")
                yield in_page(f"{name}, in the page", page, url, file)
            with door_writing(kiosk.folder) as waits:
                yield command(f"{count:,} rows applied to {gallery}", kiosk.folder, files[0])
            yield Row("the longest that a door's write waited meanwhile", f"{max(waits):.2f} s")
            start = time.process_time()
            kiosk.ledger.collect_all()
            yield Row("the fleet's records of that, made afterwards", f"{time.process_time() - start:.1f} s of CPU")


def revocations_meanwhile(folder, count):
    """With a real Mosquitto and one door, while the list's records are on their way."""
    site = make_site(folder)
    kiosk, door = site.all
    kiosk.site.set_rules(rules(**dict.fromkeys(_GROUPS, "always")))
    names = [f"person {number}" for number in range(4)]
    for name in names:
        kiosk.enrol(name)
    with closing(Fleet(site, folder)) as fleet:
        fleet.start_broker()
        fleet.start(kiosk, door)
        assert wait_until(lambda: door.people.count() == len(names), 120)
        timed("-m", "edgeiris_device", "--home", kiosk.folder, "import", write_lists(folder, count)[0], "--facility", 1)
        times = []
        for at, name in enumerate(names):
            assert wait_until(lambda at=at: door.people.count() > at * count / 5 or time.sleep(0.2), 600)
            start = time.perf_counter()
            kiosk.site.set_access(name, {"suspended": True})
            assert wait_until(lambda name=name: door.site.access(name).suspended, 600)
            times.append(f"{time.perf_counter() - start:.2f}")
    yield Row(f"revocations reach a door that is taking in {count:,} people", f"{', '.join(times)} s")


def main(counts):
    with ExitStack() as stack:
        driver = stack.enter_context(sync_playwright())
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        for count in counts:
            one, other = (Path(stack.enter_context(TemporaryDirectory())) for _ in range(2))
            for row in chain(staff_list(one, count, browser), revocations_meanwhile(other, count)):
                print(row, flush=True)


if __name__ == "__main__":
    main(list(map(int, sys.argv[1:])) or [1000, 10_000])
