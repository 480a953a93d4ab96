"""One enrolment for every door: kiosks write change records, and every device merges them the same way."""
