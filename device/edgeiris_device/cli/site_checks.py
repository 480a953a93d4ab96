"""What `doctor` says of whatever keeps people out, or lets them in at hours that nobody meant."""

from collections.abc import Iterator

from edgeiris_device.access.hours import check_typed
from edgeiris_device.access.site import Site
from edgeiris_device.cli.finding import Finding


def examine_site(site: Site) -> Iterator[Finding]:
    if problem := site.closed():
        yield Finding("entry", "fail", problem)
    if site.lockdown():
        yield Finding("entry", "note", "a lockdown is on, so nobody enters")
    for name, group in site.rules().groups.items():
        for period in group.hours:
            try:
                check_typed(period)
            except ValueError as error:
                yield Finding("rules", "note", f"the group {name!r} is open by the 24-hour clock, but {error}")
