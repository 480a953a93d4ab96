"""`edgeiris lock`, without the parser, which takes longer to build than the door takes to lock."""

import json

from edgeiris.system.places import home_folder
from edgeiris_device.door import locking

CONFIG = "/etc/edgeiris/door.toml"
_SAID = {"locked": "locked", "none": "there is no relay to lock", "daemon": "the running daemon has the relay"}


def run(arguments: list[str]) -> int | None:
    """The exit code, or None for any other command or spelling, which is the parser's to read."""
    named, others = {}, []
    words = iter(arguments)
    for word in words:
        if word in ("--home", "--config"):
            named[word] = next(words, "")
        else:
            others.append(word)
    if sorted(others) not in (["lock"], ["--json", "lock"]) or any(value[:1] in "-" for value in named.values()):
        return None
    try:
        lock(named.get("--home"), named.get("--config", CONFIG), "--json" in others)
    except Exception as error:
        from edgeiris.system.console import failed

        return failed("edgeiris", error)
    return 0


def lock(home: str | None, config_file: str, as_json: bool) -> None:
    outcome = locking.lock(home_folder(home), config_file)
    fields = {"locked": outcome == "locked", "daemon": outcome == "daemon"}
    print(json.dumps(fields) if as_json else _SAID[outcome], flush=True)
