"""Two kiosks and a door, driven at random and held against the model."""

import math
import shutil
import tempfile
import time
from collections import Counter
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from datetime import date, datetime, timedelta
from itertools import count, permutations
from pathlib import Path
from unittest import mock

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from edgeiris import EdgeIrisError, EnrolmentRefused
from edgeiris_device.access.rules import Rules
from edgeiris_device.access.unasked import without_loosening
from edgeiris_device.fleet import pairing
from edgeiris_device.fleet.transport import sync_file
from edgeiris_device.transfer.backup import back_up
from edgeiris_device.transfer.recovery_key import take_up
from tests.device.fleet.paired import make_site
from tests.device.fleet.stateful.model import Act, Knowledge, World, replaces
from tests.device.fleet.stateful.terminal import Crash, Terminal, crashing_after, picture

GROUPS = ("staff", "night", "vault")
EARLY = datetime(2030, 1, 1).timestamp()  # before every last day
RULES = Rules(timezone="UTC", groups={name: {"hours": "always"} for name in GROUPS})
# Ids and keys are random, so a failure is reported as it was found, and not shrunk.
SETTINGS = settings(
    stateful_step_count=60,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
    deadline=None,
    database=None,
    derandomize=False,
)

kiosks, devices, picks = st.integers(0, 1), st.integers(0, 2), st.integers(0, 5)
names, sides = st.sampled_from(["ann", "bo", "cy"]), st.sampled_from(["left", "right"])
groups = st.sampled_from([["staff"], ["night"], ["staff", "night"], ["staff", "vault"], list(GROUPS)])
last_days = st.sampled_from([None, "2031-03-30", "2031-03-31", "2031-04-01", "2032-01-01"])
crashes = st.sampled_from([None] * 16 + [0, 2, 5, 9, 14, 22, 40])  # after so many SQL statements


class Fleet(RuleBasedStateMachine):
    template: Path
    tally: Counter

    def __init__(self):
        super().__init__()
        self.folder = Path(
            shutil.copytree(self.template, tempfile.mkdtemp(dir=self.template.parent), dirs_exist_ok=True)
        )
        self.devices = [Terminal(self.folder / name) for name in ("kiosk0", "kiosk1", "door0")]
        self.authority, self.began = self.folder / "authority", time.time()
        self.world, self.names, self.changed = World(), {}, set()

    @initialize(access=st.lists(st.tuples(groups, last_days), min_size=2, max_size=2), second=names)
    def begin(self, access, second):
        self.enrol(0, "ann", "ann", "left", *access[0], None)
        self.enrol(1, "bo", second, "left", *access[1], None)
        self.sync(0, 1, None), self.sync(1, 0, None), self.sync(1, 2, None)
        for device in range(3):
            self.back_up(device)

    @rule(kiosk=kiosks, name=names, human=names, side=sides, groups=groups, day=last_days, crash=crashes)
    def enrol(self, kiosk, name, human, side, groups, day, crash):
        with self.operating(device := self.devices[kiosk], crash):
            known = device.people.find(name)
            self.store(device, name, human, side, {} if known else {"groups": groups, "valid_until": day})

    @rule(kiosk=kiosks, name=names, side=sides, groups=groups, day=last_days, crash=crashes)
    def import_a_row(self, kiosk, name, side, groups, day, crash):
        with self.operating(device := self.devices[kiosk], crash), suppress(EnrolmentRefused):
            row = {"groups": groups, "valid_until": day, "suspended": False}
            allowed = without_loosening(device.database, name, row, [side])
            if not (known := device.people.find(name)):
                assert name not in device.knowledge.erased_names
            elif side not in known.eyes and allowed.eyes:
                erasures = [act for act in device.knowledge.sure if act.what == "eye erased"]
                assert (known.id, side) not in [(act.person, act.value) for act in erasures]
            if allowed.eyes:
                self.store(device, name, name, side, allowed.details)

    @rule(kiosk=kiosks, pick=picks, groups=groups, crash=crashes)
    def set_groups(self, kiosk, pick, groups, crash):
        self.edit(self.devices[kiosk], pick, "groups", {"groups": groups}, crash)

    @rule(kiosk=kiosks, pick=picks, day=last_days, crash=crashes)
    def set_last_day(self, kiosk, pick, day, crash):
        self.edit(self.devices[kiosk], pick, "last day", {"valid_until": day}, crash)

    @rule(pick=picks, both=st.lists(st.tuples(groups, last_days), min_size=2, max_size=2), then=kiosks)
    def edit_at_both_kiosks(self, pick, both, then):
        for kiosk, (own_groups, day) in enumerate(both):
            self.set_groups(kiosk, pick, own_groups, None), self.set_last_day(kiosk, pick, day, None)
        self.carry_a_stick_round(then, None)

    @rule(device=devices, pick=picks, on=st.booleans(), crash=crashes)
    def suspend_or_resume(self, device, pick, on, crash):
        with suppress(EdgeIrisError) if device == 2 and not on else nullcontext():  # a kiosk's suspension
            self.edit(self.devices[device], pick, "suspended", {"suspended": on}, crash)

    @rule(device=devices, on=st.sampled_from([True, False, False]), whole_site=st.booleans(), crash=crashes)
    def lock_down_or_lift(self, device, on, whole_site, crash):
        whole_site &= device != 2
        with self.operating(own := self.devices[device], crash), self.acting(own, "lockdown", None, on, not whole_site):
            own.site.set_lockdown(on, whole_site)

    @rule(kiosk=kiosks, pick=picks, side=st.none() | sides, crash=crashes)
    def erase(self, kiosk, pick, side, crash):
        device = self.devices[kiosk]
        if (person := self.somebody(device, pick)) and (side is None or side in person.eyes):
            erasing = self.acting(device, "eye erased" if side else "erased", person.id, side)
            with self.operating(device, crash), self.noticing_erasures(device, local=False), erasing:
                device.people.erase(person, side)

    @rule(kiosk=kiosks, zone=st.sampled_from(["UTC", "Asia/Tokyo", "America/Los_Angeles"]), crash=crashes)
    def change_zone(self, kiosk, zone, crash):
        with self.operating(device := self.devices[kiosk], crash):
            device.site.set_rules(device.site.rules().model_copy(update={"timezone": zone}))

    @rule(pair=st.sampled_from(list(permutations(range(3), 2))), crash=crashes)
    def carry_a_stick(self, pair, crash):
        self.sync(*pair, crash)

    @rule(kiosk=kiosks, crash=crashes)
    def carry_a_stick_round(self, kiosk, crash):
        self.sync(kiosk, 1 - kiosk, None), self.sync(1 - kiosk, 2, crash)

    @rule(device=devices)
    def back_up(self, device):
        own = self.devices[device]
        back_up(own.database, path := own.folder.with_name(f"backup-{device}-{len(own.backups)}"))
        own.backups.append((path, replace(own.knowledge)))

    @rule(device=devices, pick=picks, wiped=st.booleans(), vouch=st.booleans(), crash=crashes)
    def restore(self, device, pick, wiped, vouch, crash):
        own = self.devices[device]
        path, knowledge = own.backups[-1 - pick % len(own.backups)]
        with self.operating(own, None if wiped else crash):
            own.restore(path, self.folder / "recovery", wiped)
            own.knowledge = replace(knowledge | (Knowledge() if wiped else own.knowledge), restored=True)
            if not own.ledger.member.role:  # distrusted, so it cannot read later records, and keeps only their effect
                later, heard = own.knowledge.sure - knowledge.sure, own.knowledge.maybe
                gone = {act for act in later if any(replaces(new, act) for new in heard if new.person == act.person)}
                own.knowledge.sure -= gone
                own.knowledge.unsent |= later - gone
            self.tally["restores"] += 1
        if vouch:
            own.site.vouch()
            own.knowledge.restored = False

    @rule(kiosk=kiosks, suspect=kiosks, undo=st.booleans(), pair_again=st.booleans(), crash=crashes)
    def distrust(self, kiosk, suspect, undo, pair_again, crash):
        device, identity = self.devices[kiosk], self.devices[suspect].ledger.member.id
        if identity in pairing.Authority.load(self.authority, device.ledger.member).roster.devices:
            self.world.honoured[identity] = frozenset() if undo else device.knowledge.maybe
            with self.operating(device, crash):
                pairing.distrust(device.ledger, self.authority, identity, self.began if undo else math.inf, undo)
                self.tally["distrusts"] += 1
        if pair_again:
            self.pair_again(suspect)

    @rule(kiosk=kiosks)
    def pair_again(self, kiosk):
        with self.operating(device := self.devices[kiosk], None):
            roster = pairing.Authority.load(self.authority, device.ledger.member).roster
            if device.ledger.member.id in roster.distrusted:
                pairing.rotate(device.ledger, self.authority)
                request = pairing.request(device.database, f"kiosk {roster.version}")
                (file := self.folder / "request").write_text(request.model_dump_json())
                device.restart()
                pairing.admit(device.ledger, self.authority, file, "kiosk", pairing.short_id(request.public))

    @invariant()
    def nobody_whom_the_model_refuses_is_granted(self):
        self.tally["steps"] += 1
        for device in self.changed:
            images = list(device.images())
            for entry, eye, number in images:
                rivals = tuple({own.person_id for own, other, _ in images if other == eye} - {entry.person_id})
                self.tally["grants"] += device.admits(entry, rivals, None, EARLY)
                for cause, at_groups, at_time in self.refusals(device, entry, number):
                    self.tally["refusals"] += 1
                    assert not device.admits(entry, rivals, at_groups, at_time), (device.folder.name, entry, cause)
        self.changed.clear()

    def teardown(self):
        for device in self.devices:
            device.database.close()
        shutil.rmtree(self.folder)

    def refusals(self, device, entry, number):
        """Each cause to refuse this image, with the door's groups and the time that put it to the test."""
        distrusted, knowledge = device.ledger.member.roster.distrusted, device.knowledge
        enrolment = next(act for act in self.world.acts if act.number == number)
        if knowledge.restored or self.world.is_void(enrolment, distrusted):
            yield "restored, or enrolled by a thief", None, EARLY
        for person in (entry.person_id, None):
            for act in self.world.holding(knowledge, distrusted, person):
                if act.what == "groups":
                    yield act, set(GROUPS) - set(act.value), EARLY
                elif act.what == "last day" and act.value:
                    morrow = date.fromisoformat(act.value) + timedelta(days=1)
                    yield act, None, datetime.combine(morrow, datetime.min.time(), device.site.zone()).timestamp()
                elif act.shuts_out(enrolment):
                    yield act, None, EARLY

    def somebody(self, device, pick):
        people = sorted(device.people.all(), key=lambda person: list(self.names).index(person.id))
        return people[pick % len(people)] if people else None

    def edit(self, device, pick, what, changes, crash):
        (value,) = changes.values()
        if (person := self.somebody(device, pick)) and not device.site.rules().unknown(changes.get("groups", ())):
            with self.operating(device, crash), self.acting(device, what, person.id, value, device is self.devices[2]):
                device.site.set_access(person.name, changes)

    def store(self, device, name, human, side, details):
        """An enrolment, with the gallery's check for a duplicate. A new person's details are acts of their own."""
        eye, known = f"{human}-{side}", device.people.find(name)
        if any(own == eye and entry.person_id != (known and known.id) for entry, own, _ in device.images()):
            return
        if not known:  # nobody gets a clean record by losing their last eye
            distrusted = device.ledger.member.roster.distrusted
            for person in [key for key, own in self.names.items() if own == name]:
                acts = self.world.holding(device.knowledge, distrusted, person)
                if any(act.what == "enrolled" and not self.world.is_void(act, distrusted) for act in acts):
                    erased = any(act.what == "erased" and act.person == person for act in device.knowledge.maybe)
                    assert erased or not any(act.what == "suspended" and act.value for act in acts)
        acts = []
        with device.database.writing():
            person = known or device.people.add(name)
            self.names.setdefault(person.id, name)
            acts.append(enrolment := self.begun(device, "enrolled", person.id, side))
            device.crops.add(person.id, side, picture(eye, enrolment.number))
            device.site.set_access(name, details)
            if not known:
                acts.append(self.begun(device, "groups", person.id, details["groups"]))
                acts.append(self.begun(device, "last day", person.id, details["valid_until"]))
        for act in acts:
            self.done(device, act)

    def sync(self, source, target, crash):
        source, target, stick = self.devices[source], self.devices[target], self.folder / "stick"
        if not source.ledger.member.role:
            return
        self.changed.add(source)
        sync_file.export(source.ledger, stick)
        source.knowledge.unsent = frozenset()
        news, waited = source.knowledge.shared(), target.knowledge.restored
        target.knowledge = replace(target.knowledge | Knowledge(maybe=news.maybe), restored=waited)
        with self.operating(target, crash), self.noticing_erasures(target, local=True):
            try:
                sync_file.take_in(target.ledger, stick)
            except EdgeIrisError:
                assert not target.ledger.member.role or source.ledger.member.id in self.world.honoured
                return
            target.knowledge = replace(target.knowledge | news, restored=waited and source.knowledge.restored)

    def begun(self, device, what, person, value, local=False):
        member, knowledge = device.ledger.member, device.knowledge
        author = member.id if member.role and not local else None
        act = Act(what, person, value, author, knowledge.maybe, knowledge.sure, local)
        self.world.acts.append(act)
        knowledge.maybe |= {act}
        # What was set and set again before it left the kiosk may never reach anybody.
        knowledge.sure -= {own for own in knowledge.unsent if own.person == person and replaces(act, own)}
        return act

    def done(self, device, act):
        device.knowledge.sure |= {act}
        device.knowledge.unsent |= {act}

    @contextmanager
    def acting(self, device, *arguments):
        act = self.begun(device, *arguments)
        yield
        self.done(device, act)

    @contextmanager
    def noticing_erasures(self, device, local):
        """A device that loses somebody knows their name, and the other names of their eyes."""
        before, images, roster = device.people.all(), list(device.images()), device.ledger.member.roster.distrusted
        yield
        erasures = {act.person: act for act in device.knowledge.sure if act.what == "erased"}
        for person in (person for person in before if person.id in erasures):
            device.knowledge.erased_names |= {person.name}
            eyes = {eye for entry, eye, _ in images if entry.person_id == person.id}
            twins = {entry.person_id for entry, eye, _ in images if eye in eyes} - {person.id}
            for twin in twins if roster == device.ledger.member.roster.distrusted else ():
                act = Act("suspended", twin, erasures[person.id], None, local=local)
                device.knowledge.maybe |= {act}
                self.done(device, act)
                self.tally["twins"] += 1

    @contextmanager
    def operating(self, device, crash):
        self.changed.add(device)
        try:
            with nullcontext() if crash is None else crashing_after(crash):
                yield
        except Crash:
            self.tally["crashes"] += 1
            device.restart()


def paired_site(folder):
    site = make_site(folder, kiosks=2)
    site.kiosks[0].site.set_rules(RULES)
    site.kiosks[0].stick_to(*site.all[1:])
    for device in site.all:
        take_up(device.database, folder / "recovery")
        device.database.close()
    return folder


def run(steps, first_seed):
    """At least so many steps, in runs of up to 60. Returns what was done and checked."""
    in_memory = "/dev/shm" if Path("/dev/shm").is_dir() else None
    # A restore's os.sync would wait for every other program's writes.
    with tempfile.TemporaryDirectory(dir=in_memory) as folder, mock.patch("os.sync"):
        tally = Counter()
        machine = type("Fleet", (Fleet,), {"template": paired_site(Path(folder, "template")), "tally": tally})
        for number in count(first_seed):
            if tally["steps"] >= steps:
                return tally
            examples = min(50, 2 + (steps - tally["steps"]) // 60)
            run_state_machine_as_test(seed(number)(machine), settings=settings(SETTINGS, max_examples=examples))
