"""Who of the people whose templates are not yet derived keeps everybody else out.

One eye can be enrolled under two names, and is refused if either is. No search finds a name that has no templates,
so nobody enters until everybody whom this door would refuse has theirs.
"""

from collections.abc import Collection
from functools import cache

from edgeiris.storage.database import Database
from edgeiris.storage.people import People
from edgeiris_device.access.clock import Reading
from edgeiris_device.access.rules import Access, refusal
from edgeiris_device.access.site import Site
from edgeiris_device.config.terminal import Config
from edgeiris_device.decision.groups import admitted_groups


def refused_among(person_ids: Collection[str], database: Database, config: Config, clock: Reading) -> set[str]:
    """Those whom this door would refuse now. A lockdown is left out, as it refuses everybody alike."""
    if not person_ids:
        return set()
    rules = Site(database).rules()
    groups = admitted_groups(config, database)

    @cache
    def is_refused(access: Access) -> bool:
        return bool(refusal(access, rules, False, groups, clock))

    details = People(database).details_of(person_ids)
    return {key for key, own in details.items() if is_refused(Access.of(own | {"card": None}))}
