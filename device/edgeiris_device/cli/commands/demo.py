"""demo."""

import threading
from argparse import Namespace

from edgeiris_device.cli.commands.opening import say
from edgeiris_device.decision.controller import Decision
from edgeiris_device.simulation.demo import kiosk, recording
from edgeiris_device.simulation.demo.people import ENROLLED


def demo(options: Namespace) -> None:
    printing = threading.Lock()

    def tell(fields: dict[str, object], text: str, door: str | None = None) -> None:
        with printing:
            say(options, fields | {"door": door} if door else fields, f"{door:14} {text}" if door else text)

    def announce(decision: Decision, door: str | None = None) -> None:
        record = decision.record
        scores = (
            f" (score {record['score']:.1f}, threshold {record['threshold']:.1f})"
            if record["score"] is not None
            else ""
        )
        text = f"GRANTED  {decision.name}" if decision.granted else f"DENIED   {record['reason'].replace('_', ' ')}"
        tell(record | {"name": decision.name}, text + scores, door)

    def relay_moved(on: bool, door: str | None = None) -> None:
        tell({"event": "relay", "on": on}, f"         relay {'on: unlocked' if on else 'off: locked'}", door)

    def playing() -> None:
        for name in ENROLLED:
            tell({"event": "enrolled", "name": name}, f"enrolled {name} from drawn frames of both eyes")
        tell({"event": "replay"}, "walking up to the door: three enrolled people, two strangers and a paper print")

    def serving(url: str, password: str) -> None:
        fields: dict[str, object] = {"event": "serving", "url": url, "name": kiosk.ACCOUNT, "password": password}
        tell(fields, f"open {url} and log in as {kiosk.ACCOUNT} with {password}; {url}/door is the door's screen")

    if options.serve:
        kiosk.serve(options.port, serving, announce, relay_moved)
    else:
        recording.play(playing, announce, relay_moved)
