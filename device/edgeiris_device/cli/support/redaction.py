"""Keep of a text only what is known to be harmless.

Looking for names would miss those who have been erased, and everybody when the gallery does not open.
"""

import os
import re
import sys
from itertools import groupby

from edgeiris_device.cli.support.vocabulary import bare, vocabulary
from edgeiris_device.cli.support.words import UNITS, WORDS

HIDDEN = "…"
_LONGEST = 600  # characters of a line
_MOST_TOKENS = 150
_SHAPES = re.compile(
    r"""(video|media|tty[A-Z]{1,3}|gpiochip|tpm|tpmrm|rtc|mmc|usb|eth|wlan|hwmon|port|loop|sd[a-h]|vd[a-h])\d{1,2}
    | mmcblk\d(p\d{1,2})? | nvme\d(n\d(p\d{1,2})?)? | \d-\d(\.\d)*(:\d\.\d)?  # devices, and places on a USB bus
    | -\d{1,3} | \d{2,4}[×x]\d{2,4} | [\d.]{1,8}(s|ms|min|%)  # the kernel's errors, sizes, and times
    | status=\d{1,3}(/[A-Z]{3,16})? | (score|threshold|frames)=-?[\d.]{1,6}
    | '(exit-code|signal|watchdog|timeout|core-dump|oom-kill|start-limit-hit|resources|protocol|stop-sigterm|stop-post)'
    | [A-Z][A-Za-z]{1,30}(Error|Exception|Warning) | 127\.0\.0\.1 | 0\.0\.0\.0 | ::1
    """,
    re.VERBOSE | re.ASCII,
)
_COMPOUND = re.compile(r"[a-z][a-z0-9]*([_.-][a-z0-9]+)+|--[a-z-]+")
_NUMBER = re.compile(r"[0-9][0-9,.]{0,8}")
# A number may be a card's, so it stays only after one of these words, with at most so many digits, or before a unit.
_DIGITS_AFTER = {"line": 4, "column": 4, "port": 5, "format": 2, "code": 3, "error": 3, "Errno": 3, "errno": 3}
_FRAME = re.compile(
    r'\s*File "(?:.*?/)?((?:edgeiris\w*|site-packages|python3\.\d+)/[\w/.-]+\.py)", (line \d+, in [\w<>]+)'
)


def redacted(text: object) -> str:
    """One line, in which … stands for whatever is neither a phrase of edgeiris's own nor a listed word."""
    if place := _place_in_source(str(text)):
        return place
    tokens = str(text).split(maxsplit=_MOST_TOKENS)[:_MOST_TOKENS]
    words = tuple(map(bare, tokens))
    in_phrases = _in_phrases(words)
    kept = []
    for at, (token, word) in enumerate(zip(tokens, words, strict=True)):
        safe = at in in_phrases or _is_listed(word) or _is_measure(words, at)
        kept.append(token if safe else token.replace(word, _path(word), 1))
    return " ".join(token for token, _ in groupby(kept))[:_LONGEST]


def redacted_fields(value: object) -> object:
    """For what edgeiris itself fills in, such as its status: counts stay, and so do its own terms."""
    if isinstance(value, dict):
        return {
            key if _is_term(key) else f"{redacted(key)} ({number})": redacted_fields(own)
            for number, (key, own) in enumerate(value.items(), 1)
        }
    if isinstance(value, list | tuple):
        return [redacted_fields(own) for own in value]
    return redacted(value) if isinstance(value, str) and not _is_term(value) else value


def _is_term(text: str) -> bool:
    return bool(re.fullmatch("[a-z_.]+", text)) and (text in vocabulary().terms or text in vocabulary().keys)


def _in_phrases(words: tuple[str, ...]) -> set[int]:
    return {
        at
        for start in range(len(words))
        for phrase in vocabulary().phrases.get(words[start : start + 2], ())
        if words[start : start + len(phrase)] == phrase
        for at in range(start, start + len(phrase))
    }


def _is_listed(word: str) -> bool:
    return _is_word(word) or all(_is_word(own) or all(map(_is_word, re.split("[-_.]", own))) for own in word.split("="))


def _is_word(word: str) -> bool:
    own = word in vocabulary().keys or (word in vocabulary().terms and _COMPOUND.fullmatch(word))
    return bool(not word or word in WORDS or own or _SHAPES.fullmatch(word))


def _is_measure(words: tuple[str, ...], at: int) -> bool:
    before, after = words[at - 1] if at else "", words[at + 1] if at + 1 < len(words) else ""
    return bool(_NUMBER.fullmatch(words[at])) and (after in UNITS or len(words[at]) <= _DIGITS_AFTER.get(before, 0))


def _path(word: str) -> str:
    """The listed parts of a whole path. Any other word is hidden."""
    if not word.startswith("/"):
        return HIDDEN
    return "/".join(part for part, _ in groupby(own if _is_listed(own) else HIDDEN for own in word.split("/")))


def _place_in_source(text: str) -> str | None:
    """A traceback's line, if its file is one of the installed program's."""
    if frame := _FRAME.fullmatch(text[:_LONGEST]):
        parts = frame[1].split("/")
        for name in ("/".join(parts[start:]) for start in range(len(parts))):
            if any(os.path.isfile(f"{root}/{name}") for root in sys.path):
                return f"File {name}, {frame[2]}"
    return None
