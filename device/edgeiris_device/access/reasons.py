"""Why somebody is refused."""

from enum import Enum


class Reason(str, Enum):
    """The values stand in the audit log and in the metrics, so they never change."""

    NO_MATCH = "no_match"
    POOR_IMAGE = "poor_image"
    SPOOF = "spoof"
    LOCKDOWN = "lockdown"
    SUSPENDED = "suspended"
    GROUP = "group"
    SCHEDULE = "schedule"
    NOT_YET_VALID = "not_yet_valid"
    EXPIRED = "expired"
    CLOCK = "clock"
    NO_CARD = "no_card"
    AMBIGUOUS = "ambiguous"
    NOT_READY = "not_ready"
    DAMAGED = "damaged"
    RESTORED = "restored"
    UNPAIRED = "unpaired"

    def __str__(self) -> str:
        return self.value
