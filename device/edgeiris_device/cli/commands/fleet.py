"""fleet and its actions."""

import math
from argparse import Namespace
from dataclasses import asdict
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING

from edgeiris.bundle.home import Home
from edgeiris.formats.destination import refuse_other_content
from edgeiris.storage.database import Database
from edgeiris.storage.twins import Twins
from edgeiris.system.console import complain, progress_bar
from edgeiris.system.files import replacing
from edgeiris_device.access.site import Site
from edgeiris_device.cli.commands.opening import open_database, say
from edgeiris_device.daemon.control import ask_status
from edgeiris_device.daemon.status import Status
from edgeiris_device.fleet import approval, leaving, pairing
from edgeiris_device.fleet.clones import note_hardware
from edgeiris_device.fleet.conflicts import conflicts, search_for_twins, settle_rules
from edgeiris_device.fleet.pairing import grouped
from edgeiris_device.fleet.replication.ledger import CONTACT, Ledger
from edgeiris_device.fleet.transport import broker, sync_file
from edgeiris_device.fleet.trust.authority import Authority
from edgeiris_device.fleet.trust.identity import FleetError, short_id
from edgeiris_device.fleet.trust.invitation import is_invitation
from edgeiris_device.fleet.trust.member import Member

if TYPE_CHECKING:
    from edgeiris.gallery.twins import TwinFinder

_SPREAD = "the roster reaches the other devices through the broker, or with the next fleet export"
_BROKER = "if there is a broker, run fleet broker again, and reload it"


def fleet_status(options: Namespace) -> None:
    with open_database(options) as database:
        member, contact = Member.load(database), database.setting(CONTACT)
    when = datetime.fromtimestamp(contact).astimezone().isoformat(timespec="seconds")
    say(options, {"site": member.site, "in_touch": when}, f"site {grouped(member.site)}, last in touch at {when}")
    for code, device in (member.roster.devices | member.roster.distrusted).items():
        if is_invitation(code):
            continue
        role = device.role if code in member.roster.devices else "distrusted"
        fields = {"device": code, "name": device.name, "role": role, "this": code == member.id}
        say(options, fields, f"{grouped(code)}  {role:10}  {device.name}{' (this device)' * (code == member.id)}")


def fleet_init(options: Namespace) -> None:
    with open_database(options) as database:
        site = pairing.found(database, options.authority, options.name)
    text = f"founded site {grouped(site)}; keep {options.authority} safe, and off every device"
    say(options, {"site": site}, text)


def fleet_invite(options: Namespace) -> None:
    with open_database(options) as database:
        ledger = Ledger(database)
        approval.invite(ledger, options.authority, options.file, options.host, options.port, options.config)
        site = ledger.member.site
    text = f"wrote {options.file}; give it to each new terminal as edgeiris.toml, and approve them on this kiosk"
    say(options, {"file": str(options.file), "site": site}, text)


def fleet_waiting(options: Namespace) -> None:
    devices = approval.waiting(status := _status(options))
    for device in devices:
        fields = {key: value for key, value in asdict(device).items() if key != "public"}
        words = [grouped(device.code), "refused" if device.refused else "waiting", device.hardware, device.name]
        say(options, fields, "  ".join(filter(None, words)))
    if status.fleet and status.fleet.reception_problem:
        complain(f"some may be missing, as {status.fleet.reception_problem}")
    if not devices and not options.json:
        print("no terminal is asking to join")


def fleet_approve(options: Namespace) -> None:
    device = approval.asking(_status(options), options.code)
    if (name := device.name if options.name is None else options.name) is None:
        raise FleetError("this terminal suggests no name; add --name")
    with open_database(options) as database:
        ledger = Ledger(database)
        authority = Authority.load(options.authority, ledger.member)
        approval.approve(ledger, authority, device, name, options.role, options.groups)
    text = f"approved {name}, which joins within seconds" + f"; {_BROKER}" * (options.role == "kiosk")
    say(options, {"code": device.code, "name": name, "role": options.role}, text)


def fleet_refuse(options: Namespace) -> None:
    device = approval.asking(_status(options), options.code)
    with open_database(options) as database:
        approval.refuse(database, device)
    say(options, {"refused": device.code}, f"refused {grouped(device.code)}")


def fleet_withdraw(options: Namespace) -> None:
    with open_database(options) as database:
        approval.withdraw(Ledger(database), options.authority)
    text = "withdrew the invitation; run fleet broker again and reload the broker, then fleet invite for a new file"
    say(options, {"withdrawn": True}, text)


def fleet_request(options: Namespace) -> None:
    refuse_other_content(options.file, b'{"format":1,"name"')
    with open_database(options) as database:
        request = pairing.request(database, options.name)
    with replacing(options.file) as file:
        file.write(request.model_dump_json().encode() + b"\n")
    code = short_id(request.public)
    say(options, {"code": code}, f"carry {options.file} to a kiosk, and admit it there with --code {grouped(code)}")


def fleet_admit(options: Namespace) -> None:
    with open_database(options) as database:
        ledger = Ledger(database)
        name = pairing.admit(ledger, options.authority, options.file, options.role, options.code).name
        site = ledger.member.site
    text = f"admitted {name}; now fleet export a file here, and fleet import it there with --site {grouped(site)}"
    say(options, {"name": name, "site": site}, text + f"; {_BROKER}" * (options.role == "kiosk"))


def fleet_export(options: Namespace) -> None:
    with open_database(options) as database:
        count = sync_file.export(Ledger(database), options.file)
    say(options, {"records": count}, f"saved the roster and {count:,} records in {options.file}")


def fleet_import(options: Namespace) -> None:
    with open_database(options) as database, progress_bar("importing") as progress:
        if options.site:
            pairing.join(database, sync_file.roster_in(options.file), options.site)
        elif not Site(database).fleet_role():
            raise FleetError("this device is not paired yet; add --site with the code that the kiosk shows")
        new = sync_file.take_in(Ledger(database, cache(lambda: _finder(database))), options.file, progress)
        if Site(database).restored():
            complain("this restored device admits nobody by eye until it gets a file that was made since the restore")
        if pairs := len(Twins(database).pairs()):
            complain(f"eyes that are enrolled under two names: {pairs:,}; see edgeiris fleet conflicts")
    say(options, {"new": new}, f"took in {new:,} new records")


def fleet_conflicts(options: Namespace) -> None:
    with open_database(options) as database:
        ledger = Ledger(database)
        ledger.collect_all()
        with progress_bar("comparing eyes") as progress:
            search_for_twins(database, cache(lambda: _finder(database)), progress)
        with database.reading():
            found = list(conflicts(ledger))
    for conflict in found:
        say(options, asdict(conflict) | {"text": conflict.text}, conflict.text)
    if not found and not options.json:
        print("there are no conflicts")


def fleet_settle(options: Namespace) -> None:
    with open_database(options) as database:
        part = settle_rules(Ledger(database), options.conflict, options.take)
    say(options, {"settled": options.conflict}, f"settled {part}")


def fleet_vouch(options: Namespace) -> None:
    with open_database(options) as database:
        site = Site(database)
        waited = bool(site.restored())
        moved = bool(site.fleet_role()) and not note_hardware(database)
        if waited or moved:
            site.vouch()
            note_hardware(database)
    text = "this board is now the device's own" if moved else "this device was not waiting to sync"
    say(options, {"vouched": waited or moved}, "it admits people again" if waited else text)


def fleet_reset(options: Namespace) -> None:
    with open_database(options) as database:
        done = leaving.reset(database, options.discard)
    text = f"this device is in no site, and its code is now {grouped(done.code)}"
    if done.former_name:
        text += f"; unless it was a copy, run fleet distrust {done.former_name!r} on a kiosk"
    if done.locked_down:
        text += "; the site was locked down, so this device is until edgeiris lockdown off"
    say(options, asdict(done), text)


def fleet_distrust(options: Namespace) -> None:
    with open_database(options) as database:
        since = math.inf if options.since == "now" else Site(database).moment(options.since).timestamp()
        undone = pairing.distrust(Ledger(database), options.authority, options.device, since, options.undo)
    text = f"distrusted {options.device}, undid {undone:,} changes and rotated the key; {_SPREAD}; {_BROKER}"
    say(options, {"distrusted": options.device, "undone": undone}, text)


def fleet_rotate(options: Namespace) -> None:
    with open_database(options) as database:
        pairing.rotate(Ledger(database), options.authority)
    say(options, {"rotated": True}, f"rotated the key; {_SPREAD}")


def fleet_broker(options: Namespace) -> None:
    with open_database(options) as database:
        authority = Authority.load(options.authority, Member.load(database))
    broker.write_config(authority, options.folder, options.host, options.port, options.at)
    config = (options.at or options.folder) / "mosquitto.conf"
    say(options, {"config": str(config)}, f"give the folder to the broker's user, and run: mosquitto -c {config}")


def _status(options: Namespace) -> Status:
    """It is the daemon that hears requests."""
    return ask_status(Home.find(options.home).folder)


def _finder(database: Database) -> "TwinFinder":
    from edgeiris.gallery.twins import TwinFinder
    from edgeiris.recognizer import Recognizer

    return TwinFinder(database, Recognizer("cpu", home=database.path.parent))
