"""What the panel has yet to hear: each card once or never, and every tamper."""

from collections import deque
from dataclasses import dataclass

from edgeiris_device.hardware.panel.protocol import Answer, News
from edgeiris_device.hardware.wiegand import Card
from edgeiris_device.health import Event


@dataclass(frozen=True)
class Read:
    card: Card
    record: int
    deadline: float


class Delivery:
    """Any thread may append to `reads`. A read stays there until it is confirmed, or recorded as undelivered."""

    def __init__(self, events: deque[Event]) -> None:
        self.reads: deque[Read] = deque()
        self._events = events
        self._sent: News | None = None  # with the last reply; a card is the first of `reads`
        self._panel_knows: bool | None = None  # of tamper
        self._tampered = False
        self._tamper_owed = False  # it is reported even if it ended before the panel could be told

    def see_tamper(self, tampered: bool) -> None:
        self._tamper_owed |= tampered and not self._tampered
        self._tampered = tampered

    def news(self) -> News | None:
        """For the next reply, which can only carry it if the last one is confirmed."""
        place = isinstance(self._sent, Card)
        if len(self.reads) > place:
            return self.reads[place].card
        knows = self._sent if isinstance(self._sent, bool) else self._panel_knows
        due = self._tampered or (self._tamper_owed and self._sent is not True)
        return None if due == knows else due

    def settle(self, answer: Answer, news: News | None) -> None:
        if not answer.confirms_last:
            self.lose_track()
        elif isinstance(self._sent, Card):
            self.reads.popleft()
        elif self._sent is not None:
            self._panel_knows = self._sent
        if answer.confirms_last and self._panel_knows:
            self._tamper_owed = False
        self._sent = news if answer.carries_news else None

    def lose_track(self) -> None:
        """The panel may or may not have had the last reply. A card is not sent twice, and the tamper state is."""
        if isinstance(self._sent, Card):
            self._give_up()
        self._sent = None
        self._panel_knows = None

    def expire(self, now: float) -> bool:
        """Give up the reads that are overdue. True if one of them is in the last reply."""
        withdrawn = False
        while self.reads and now > self.reads[0].deadline:
            if isinstance(self._sent, Card):
                self._sent, withdrawn = None, True
            self._give_up()
        return withdrawn

    def _give_up(self) -> None:
        self._events.append(Event("undelivered", {"record": self.reads[0].record, "to": "panel"}))
        self.reads.popleft()
