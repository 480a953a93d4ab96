"""What is wrong with the logs that a kiosk has been sent."""

import shlex
from dataclasses import dataclass, replace

from edgeiris.errors import GalleryError
from edgeiris.storage.audit import AuditLog
from edgeiris.storage.database import Database
from edgeiris.storage.fleet.log_copies import LogCopy, all_copies
from edgeiris_device.fleet.logs.progress import progress_of, save_progress
from edgeiris_device.fleet.logs.sources import device_names, sources


@dataclass(frozen=True)
class LogProblem:
    device: str
    name: str
    findings: str  # what follows "its log"


def log_problems(database: Database) -> dict[str, str]:
    """A sentence for each device whose log has a gap or was put back, by the device's id."""
    problems = {}
    for copy in all_copies(database):
        if found := _findings(database, copy):
            name = shlex.quote(device_names(database).get(copy.device, copy.device))
            step = f"acknowledge it on the Audit page, or with edgeiris audit --door {name} --acknowledge"
            problems[copy.device] = f"its log {found}; once you know why, {step}"
    return problems


def problems_of(database: Database, door: str | None) -> list[LogProblem]:
    return [
        LogProblem(source.log.device, source.name or source.log.device, found)
        for source in sources(database, door)
        if isinstance(source.log, LogCopy) and (found := _findings(database, source.log))
    ]


def acknowledge(database: Database, door: str) -> list[str]:
    """End the faults of these logs, whose notes stay. Returns the names of the devices that had one."""
    with database.writing():
        names = {problem.device: problem.name for problem in problems_of(database, door)}
        for copy in all_copies(database):
            if copy.device in names:
                save_progress(database, copy, replace(progress_of(database, copy), gaps=(), put_back=None))
                AuditLog(database).change("log_acknowledged", device=copy.device)
    return list(names.values())


def verify(database: Database, door: str | None) -> tuple[int, list[str]]:
    """How many records these logs hold, and what they do not vouch for. It reads every one, and not the index."""
    count, caveats = 0, []
    for source in sources(database, door):
        try:
            count += source.log.verify()
        except GalleryError as error:
            raise GalleryError(f"{source.name}: {error}") if door and source.name else error from None
        caveats += [f"{source.name}: {own}" if door and source.name else own for own in source.log.caveats()]
    return count, caveats + [f"{own.name}: its log {own.findings}" for own in problems_of(database, door)]


def _findings(database: Database, copy: LogCopy) -> str:
    progress = progress_of(database, copy)
    found = [f"was put back to before record {progress.put_back[0]}"] if progress.put_back else []
    if gaps := progress.gaps:
        found += [f"has {'a gap' if len(gaps) == 1 else 'gaps'} from record {gaps[0][0]}"]
    return " and ".join(found)
