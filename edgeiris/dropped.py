"""What enrolment says of an image that it did not use."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Dropped:
    """An image that enrolment left out."""

    position: int  # in the list that was passed to `enroll`
    reason: str
    advice: str
    eye: str | None = None  # None where the picture has no readable eye, and nothing says which it was to show
    enrolled: bool = False  # it was left out because it is stored already
