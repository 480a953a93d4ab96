"""The `edgeiris` command."""

import logging
import os
from collections.abc import Sequence

from edgeiris.system.console import PrintableLog, dispatch
from edgeiris_device.cli.arguments import build_parser
from edgeiris_device.cli.stopping import unwinding_on_signals


def main(arguments: Sequence[str] | None = None) -> int:
    prepare_process()
    with unwinding_on_signals():
        return dispatch(build_parser(), arguments)


def prepare_process() -> None:
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")  # we report each failure ourselves, in one line
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, and ours already fill the cores
    log = logging.StreamHandler()
    log.setFormatter(PrintableLog())
    logging.basicConfig(handlers=[log])
