"""Where a device's state is kept."""

import os


def home_folder(named: str | os.PathLike[str] | None = None) -> str:
    data = os.environ.get("XDG_DATA_HOME") or "~/.local/share"
    return os.path.expanduser(named or os.environ.get("EDGEIRIS_HOME") or os.path.join(data, "edgeiris"))
