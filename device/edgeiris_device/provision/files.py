"""The system's files that are made from the config."""

from pathlib import Path

from edgeiris.system.files import replacing


def put(path: Path, text: str) -> bool:
    """Make the file hold `text`, or be absent if there is none. False if it was so already."""
    if text.encode() == (path.read_bytes() if path.exists() else b""):
        return False
    if text:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path, 0o644) as file:
            file.write(text.encode())
    else:
        path.unlink()
    return True
