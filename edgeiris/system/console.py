"""What both commands do at a terminal: report failures in one line, and print users' text as text."""

import argparse
import io
import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from edgeiris.errors import EdgeIrisError

if TYPE_CHECKING:
    from edgeiris.system.parallel import Progress


def printable(text: object) -> str:
    """One line that cannot move a cursor or forge another line."""
    if (line := str(text)).isprintable():
        return line
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in line)


class PrintableLog(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(record.getMessage())


def complain(text: object) -> None:
    print(printable(text), file=sys.stderr)


def dispatch(parser: argparse.ArgumentParser, arguments: Sequence[str] | None) -> int:
    """Run the `handler` that the arguments choose, and return the exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the locale cannot spell must not end a command
    options = parser.parse_args(arguments)
    try:
        code = int(options.handler(options) or 0)
        sys.stdout.flush()
        return code
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        return failed(parser.prog, error)


def failed(program: str, error: Exception) -> int:
    """Report it, and return the exit code. Python's own, 1, would read as "no match"."""
    if isinstance(error, BrokenPipeError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python reports it again at exit
    elif isinstance(error, OSError) and error.filename:
        complain(f"{program}: {error.filename}: {error.strerror}")
    elif isinstance(error, EdgeIrisError | OSError):
        complain(f"{program}: {error}")
    else:
        sys.excepthook(type(error), error, error.__traceback__)
    return 2


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


@contextmanager
def progress_bar(title: str) -> Iterator["Progress"]:
    """A bar on a terminal's stderr, which appears with the first report."""
    with ExitStack() as stack:
        bar = None

        def report(done: int, total: int) -> None:
            nonlocal bar
            if bar is None:
                from tqdm import tqdm

                bar = stack.enter_context(tqdm(desc=title, total=total, disable=None, leave=False))
            bar.update(done - bar.n)

        yield report
