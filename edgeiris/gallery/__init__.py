"""The encrypted store of enrolled eyes, and the search through it."""
