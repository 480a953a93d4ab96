"""The device as somebody standing at it sees it: guided enrolment, and the screen at the door."""
