"""Check a terminal part by part. Nothing here unlocks the door."""

import os
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import numpy as np

from edgeiris.arrays import Array
from edgeiris.bundle.bundle import Bundle
from edgeiris.bundle.home import Home
from edgeiris.errors import BackendError, EdgeIrisError, GalleryError
from edgeiris.gallery.gallery import Gallery
from edgeiris.matching.calibration import COMPARE_THRESHOLD
from edgeiris.recognizer import Recognizer
from edgeiris.runners import nvidia
from edgeiris.runners.selftest import self_test
from edgeiris.storage.damage import damage_in
from edgeiris.storage.database import has_had_gallery
from edgeiris.synthetic import capture
from edgeiris.system.files import SPARE_BYTES
from edgeiris_device.access.site import Site
from edgeiris_device.cli import camera_reports
from edgeiris_device.cli.credentials import only_service_has_gallery_key
from edgeiris_device.cli.door_checks import examine_alarms, examine_board, examine_door
from edgeiris_device.cli.finding import Finding, checked
from edgeiris_device.cli.site_checks import examine_site
from edgeiris_device.cli.storage_checks import examine_storage
from edgeiris_device.config.terminal import Config, read_config
from edgeiris_device.config.web import WebConfig
from edgeiris_device.daemon.control import read_status
from edgeiris_device.hardware.cameras.picture import BLURRED, UPSIDE_DOWN
from edgeiris_device.hardware.errors import DeviceError
from edgeiris_device.kiosk.camera_report import seem_upside_down

_WATCH_SECONDS = 2.0
_MOST_DRIFT = 0.02  # of a score, between back ends; the self-test is the strict check


def examine(home: Home, key_file: Path | None, config_file: Path | None) -> Iterator[Finding]:
    config = None
    if config_file:
        try:
            config = read_config(config_file)
            yield Finding("config", "ok", str(config_file))
        except EdgeIrisError as error:
            yield Finding("config", "fail", str(error))
    with ExitStack() as stack:
        best = stack.enter_context(Recognizer("classic"))
        yield checked("classic", partial(_tells_eyes_apart, best))
        try:
            bundle = Bundle.load(home.bundle_folder())
            cpu = stack.enter_context(Recognizer("cpu", home=home.folder, bundle=bundle))
            tried = ", and it keeps its promise on drawn strangers" * bool(home.history()[0])
            yield Finding("bundle", "ok", f"{bundle.id}; every file matches its hash{tried}")
            yield from (Finding("terms", "note", terms) for terms in bundle.terms)
        except EdgeIrisError as error:
            yield Finding("cpu" if isinstance(error, BackendError) else "bundle", "fail", str(error))
        else:
            yield Finding("cpu", "ok", f"self-test passed, within {self_test(cpu.runner, bundle):.1g}")
            yield from _tensorrt(home, bundle, cpu, config)
            best = cpu
        yield from _gallery(home, key_file, best)
        yield checked("disk", partial(_disk, home))
        yield from _hardware(home, config, best)


def _tensorrt(home: Home, bundle: Bundle, cpu: Recognizer, config: Config | None) -> Iterator[Finding]:
    asked, precision = (config.model.backend, config.model.precision) if config else ("auto", "fp16")
    try:
        gpu = Recognizer("tensorrt", home=home.folder, bundle=bundle, precision=precision)
    except BackendError as error:
        expected = asked == "tensorrt" or (asked == "auto" and nvidia.has_gpu())
        yield Finding("tensorrt", "fail" if expected else "note", str(error))
        return
    with gpu:
        yield Finding("tensorrt", "ok", f"{precision} engines passed the self-test on {nvidia.gpu_name()}")
        yield checked("agreement", partial(_agreement, cpu, gpu))


def _tells_eyes_apart(recognizer: Recognizer) -> str:
    scores = _scores(recognizer)
    if not scores[0, 1] >= COMPARE_THRESHOLD > scores[0, 2]:
        raise BackendError("it does not tell two drawn eyes apart; reinstall edgeiris")
    return f"a drawn eye scores {scores[0, 1]:.0f} against itself and {scores[0, 2]:.0f} against another"


def _scores(recognizer: Recognizer) -> Array:
    return recognizer.compare_all(
        [recognizer.template(capture(eye, number)) for eye in range(3) for number in range(2)]
    )


def _agreement(cpu: Recognizer, gpu: Recognizer) -> str:
    ours, theirs = _scores(cpu), _scores(gpu)
    if gpu.backend != "tensorrt":
        raise BackendError(f"TensorRT failed on real work: {gpu.runner.note}")
    drift = np.abs(ours - theirs)
    if (drift > np.maximum(0.2, _MOST_DRIFT * ours)).any():
        raise BackendError(f'the back ends\' scores differ by up to {drift.max():.2f}; set model.precision = "fp32"')
    return f"on the same six images, the back ends' scores differ by at most {drift.max():.2f}"


def _gallery(home: Home, key_file: Path | None, recognizer: Recognizer) -> Iterator[Finding]:
    if not has_had_gallery(home.folder):
        yield Finding("gallery", "ok", f"none yet in {home.folder}; it is made on first use")
        return
    running = read_status(home.folder)
    if only_service_has_gallery_key(home.folder, key_file, bool(running and running.backend)):
        yield Finding("gallery", "note", "only the service has its key; to check it, name a copy with --key-file")
        return
    try:
        with Gallery(home.folder, recognizer, key_file=key_file) as gallery:
            if damage := damage_in(gallery.database):
                yield from (Finding("gallery", "fail", problem) for problem in damage)
            else:
                yield checked("gallery", partial(_usable, gallery))
            yield from examine_storage(gallery.database)
            yield from examine_site(Site(gallery.database))
    except (EdgeIrisError, OSError) as error:
        yield Finding("gallery", "fail", str(error))


def _usable(gallery: Gallery) -> str:
    for path in (gallery.database.path, gallery.database.key_file):
        if path.stat().st_mode & 0o007:
            raise GalleryError(f"{path}: other users can reach it; run chmod 600 on it")
    gallery.templates.check()
    if lost := gallery.unreadable_eyes():
        raise GalleryError(
            f"this model cannot read the {lost[0][1]} eye of {lost[0][0]!r}; remove it and enrol it again"
        )
    records = gallery.audit.count()
    return f"{len(gallery.people())} people, {len(gallery.templates.index)} templates, {records} intact audit records"


def _disk(home: Home) -> str:
    folder = next(path for path in (home.folder.absolute(), *home.folder.absolute().parents) if os.path.exists(path))
    if not os.access(folder, os.W_OK):
        raise DeviceError(f"{folder} is not writable; run as its owner, or choose another --home")
    if (free := shutil.disk_usage(folder).free) < SPARE_BYTES:
        raise DeviceError(f"only {free >> 20} MB are free, and a full disk admits nobody; free some space")
    return f"{free >> 20:,} MB free"


def _hardware(home: Home, config: Config | None, recognizer: Recognizer) -> Iterator[Finding]:
    if running := read_status(home.folder):
        yield Finding("daemon", "ok", f"running, so it holds the hardware; the door is {running.door}")
        yield from (Finding(part, "fail", problem) for part, problem in running.faults.items())
        if running.backend and "camera" not in running.faults:
            yield checked("camera", partial(_camera, camera_reports.from_daemon(home.folder)))
        yield from examine_alarms(running.alarms)
    if config:
        yield from examine_board(config)
    if running or not config:
        return
    yield checked("camera", partial(_camera, camera_reports.from_camera(config, recognizer)))
    yield from examine_door(config)
    if config.web:
        yield checked("web", partial(_web, config.web))


def _camera(source: camera_reports.Reports) -> str:
    with closing(source):
        reports = list(camera_reports.lasting(source, _WATCH_SECONDS))
    eyes = tuple(eye for report in {report.frame: report for report in reports}.values() for eye in report.eyes)
    flaws = {eye.flaw for eye in eyes}
    fault = Counter(report.fault for report in reports).most_common(1)[0][0]
    if fault or not reports[-1].frame:
        raise DeviceError(fault or reports[-1].changes[0])
    if "blurred" in flaws and None not in flaws:
        raise DeviceError(BLURRED)
    if seem_upside_down(eyes):
        raise DeviceError(UPSIDE_DOWN)
    best = max(reports, key=lambda report: (bool(report.eyes), report.focus.value or 0))
    seen = f"focus {best.focus.text}; iris {best.iris_size.text}" if eyes else "no eye to judge the focus by"
    return f"{reports[-1].width}×{reports[-1].height}; exposure {best.exposure.text}; {seen}"


def _web(config: WebConfig) -> str:
    listener, url = config.listen()
    listener.close()
    return f"{url} can be served"
