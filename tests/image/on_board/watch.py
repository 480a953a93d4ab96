"""Print who is in the gallery, and whether they are suspended, each time that changes."""

import json
import sys
import time

from edgeiris.storage.database import Database
from edgeiris.storage.people import People

people, shown = People(Database("/var/lib/edgeiris")), None
while shown is None or "--once" not in sys.argv:
    if (now := {person.name: bool(person.details.get("suspended")) for person in people.all()}) != shown:
        print(json.dumps(shown := now), flush=True)
    time.sleep(0.2)
