"""A mistyped name must not destroy a key or somebody's file."""

from pathlib import Path

from edgeiris.errors import EdgeIrisError


def refuse_other_content(path: Path, start: bytes | tuple[bytes, ...] = ()) -> None:
    """Only an earlier file of the same kind, known by its `start`, may be replaced."""
    if not path.parent.is_dir():
        raise EdgeIrisError(f"{path.parent}: there is no such folder")
    if path.exists():
        with path.open("rb") as file:
            if (head := file.read(64)) and not head.startswith(start):
                raise EdgeIrisError(f"{path}: exists, and holds something else; name a new file")
