"""soak. It works in a folder of its own, and touches no real gallery or door. Exits 1 if anything went wrong."""

import tempfile
from argparse import Namespace
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

from edgeiris.gallery.gallery import Gallery
from edgeiris.recognizer import Recognizer
from edgeiris.storage.keys import write_new_key
from edgeiris.system.console import progress_bar
from edgeiris_device.cli.commands.opening import say
from edgeiris_device.simulation.soak.cast import Cast, populate
from edgeiris_device.simulation.soak.endurance import endure
from edgeiris_device.simulation.soak.rig import Rig
from edgeiris_device.simulation.soak.trial import Trial, measure_idle

_MOST_GROWTH_MB = 10
_MOST_LATE_SECONDS = 0.2  # for the end of a pulse, and for the exit button
_IDLE_SECONDS = 20


def soak(options: Namespace) -> int:
    with tempfile.TemporaryDirectory(prefix="edgeiris-soak-") as scratch, Recognizer("cpu", 1) as recognizer:
        folder, cast = Path(scratch), Cast()
        write_new_key(key := folder / "key")
        with Gallery(folder, recognizer, key_file=key) as gallery:
            populate(gallery, options.people)

        with progress_bar("frames") as progress:
            run = endure(folder, key, cast, options.frames, progress)
        text = f"{run.frames:,} frames, {run.visits:,} visits, {run.decisions:,} decisions, {run.wrong} wrong openings"
        say(options, asdict(run), f"{text}; resident {run.early_mb:.1f} MB early and {run.late_mb:.1f} MB late")

        with closing(Rig(folder, key, cast)) as rig:
            rig.await_health()
            idle = measure_idle(rig, min(_IDLE_SECONDS, options.faults / 10))
            text = f"idle: {idle.core_share:.1%} of a core at {idle.frames_per_second:.0f} frames a second"
            say(options, asdict(idle), f"{text}; resident {idle.resident_mb:.0f} MB with {options.people:,} people")

        with (
            Gallery(folder, recognizer, key_file=key) as gallery,
            closing(Rig(folder, key, cast, with_inputs=True)) as rig,
            progress_bar("faults") as progress,
        ):
            rig.await_health()
            outcome = Trial(rig, gallery).run(options.faults, progress)

    fields = asdict(outcome)
    faults = ", ".join(f"{count} {name}" for name, count in outcome.faults.items())
    counts = ", ".join(f"{key.replace('_', ' ')} {value}" for key, value in fields.items() if key != "faults")
    say(options, fields, f"{options.faults} faults ({faults}): {counts}")
    failures = (outcome.wrong_openings, outcome.left_unlocked, outcome.unrecovered, outcome.lost_enrolments)
    late = max(outcome.longest_overrun_seconds, outcome.longest_exit_wait_seconds) > _MOST_LATE_SECONDS
    return int(any((*failures, late, outcome.lost_records, run.wrong, run.late_mb - run.early_mb > _MOST_GROWTH_MB)))
