"""The `edgeiris` command. It imports nothing until it knows that this is not `lock`."""

import gc
import os
import sys

from edgeiris_device.cli import quick_lock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence


def main(arguments: "Sequence[str] | None" = None) -> int:
    if (code := quick_lock.run(list(sys.argv[1:] if arguments is None else arguments))) is not None:
        if arguments is None:
            gc.freeze()  # the process ends next, and need not look for garbage first
        return code
    from edgeiris.system.console import dispatch
    from edgeiris_device.cli.arguments import build_parser
    from edgeiris_device.cli.stopping import unwinding_on_signals

    prepare_process()
    with unwinding_on_signals():
        return dispatch(build_parser(), arguments)


def prepare_process() -> None:
    import logging

    from edgeiris.system.console import PrintableLog

    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")  # we report each failure ourselves, in one line
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, and ours already fill the cores
    log = logging.StreamHandler()
    log.setFormatter(PrintableLog())
    logging.basicConfig(handlers=[log])
