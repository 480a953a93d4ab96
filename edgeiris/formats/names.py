"""What file names say."""

import re
from pathlib import Path

from edgeiris.pipeline.faces import Side

SIDE_WORDS: dict[str, Side] = {"l": "left", "left": "left", "r": "right", "right": "right"}
_SYSTEM_FOLDERS = (
    r"(?i)system volume information|\$recycle\.bin|recycler|found\.\d{3}|lost\+found|lost\.dir|__macosx|@eadir"
)


def is_hidden(name: str) -> bool:
    """Whether a file manager would hide it: its name starts with a dot, or an operating system put it there."""
    return name.startswith(".") or bool(re.fullmatch(_SYSTEM_FOLDERS, name))


def side_in_name(name: str) -> Side | None:
    """The eye that a file's name gives: `S5000L00.jpg`, `01_R.bmp`, `ada-left-2.png`. None if neither or both."""
    stem = Path(name).stem
    words = re.findall(r"(?i)(?<![a-z])(?:left|right)(?![a-z])", stem)
    letters = re.findall(r"(?<=\d)[LR](?![A-Za-z])|(?<=[\d][_-])[LRlr](?![A-Za-z])|(?<=_)[LR](?![A-Za-z])", stem)
    sides = {found[0].lower() for found in words or letters}
    return "left" if sides == {"l"} else "right" if sides == {"r"} else None


def side_in_path(path: Path) -> Side | None:
    """The eye that a file's name gives or, failing that, a folder called left or right."""
    return side_in_name(path.name) or SIDE_WORDS.get(path.parent.name.lower())


def natural_order(path: Path) -> list[tuple[str, int]]:
    """A sort key that puts frame2 before frame10."""
    return [(text, int(digits or -1)) for text, digits in re.findall(r"(\D*)(\d*)", str(path))]
