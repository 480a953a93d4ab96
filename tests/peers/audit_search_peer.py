"""Run by `audit_search` under release 0.2.0: fill a gallery with the records on standard input, and time searches."""

import json
import sys
import time
from itertools import islice

from edgeiris.gallery.audit import AuditLog
from edgeiris.gallery.database import Database
from edgeiris.gallery.people import People

from edgeiris_device.transfer.audit_export import search

home, people, searches = sys.argv[1], int(sys.argv[2]), json.loads(sys.argv[3])
database = Database(home)
with database.writing():
    ids = [People(database).add(f"person {number}").id for number in range(people)]
    log = AuditLog(database)
    for at, record in map(json.loads, sys.stdin):
        log.append(at=at, **record | ({"person": ids[record["person"]]} if "person" in record else {}))
milliseconds = {}
for name, filters in searches.items():
    start = time.perf_counter()
    list(islice(search(database, newest_first=True, **filters), 51))
    milliseconds[name] = 1000 * (time.perf_counter() - start)
print(json.dumps(milliseconds))
