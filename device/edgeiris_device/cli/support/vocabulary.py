"""What this release's own source says. It was written before anybody was enrolled, so it holds nobody's name."""

import ast
import errno
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import edgeiris
import edgeiris_device

_HOLE = "\0"  # where a message has a value put in
_PERCENT = re.compile(r"%(\(\w+\))?[sdr]")
_OF_SYSTEMD_AND_PYTHON = ("Main process exited", "Control process exited", "CPU time", "most recent call last")


@dataclass(frozen=True)
class Vocabulary:
    phrases: Mapping[tuple[str, ...], set[tuple[str, ...]]]  # the fixed parts of messages, by their first two words
    terms: frozenset[str]  # the words that stand alone in the source, such as an event or a reason
    keys: frozenset[str]  # of the config and the status


def bare(token: str) -> str:
    """Without the sentence's punctuation. Quotes stay, as they mark somebody's own text."""
    return token.lstrip("([").rstrip(")],:;.?!")


@cache
def vocabulary() -> Vocabulary:
    texts = [*_OF_SYSTEMD_AND_PYTHON, *map(os.strerror, errno.errorcode)]
    keys: set[str] = set()
    for node in _nodes():
        if isinstance(node, ast.JoinedStr):
            texts.append("".join(str(own.value) if isinstance(own, ast.Constant) else _HOLE for own in node.values))
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            texts.append(_PERCENT.sub(_HOLE, node.value))
        elif isinstance(node, ast.ClassDef) and node.name.endswith(("Config", "Status")):
            keys.update(ast.unparse(own.target) for own in node.body if isinstance(own, ast.AnnAssign))
    phrases = defaultdict(set)
    terms: set[str] = set()
    for text in texts:
        for part in re.split(rf"(?<!\S)[^\s{_HOLE}]*{_HOLE}\S*", text):
            words = tuple(map(bare, part.split()))
            if sum(map(bool, words)) > 1:
                phrases[words[:2]].add(words)
            else:
                terms.update(words)
    return Vocabulary(dict(phrases), frozenset(terms), frozenset(keys))


def _nodes() -> Iterator[ast.AST]:
    for package in (edgeiris, edgeiris_device):
        folder = Path(str(package.__file__)).parent
        for path in folder.rglob("*.py"):
            if not path.is_relative_to(folder / "simulation"):  # its people have names, which real ones may share
                yield from ast.walk(ast.parse(path.read_bytes()))
