"""The condensed two-channel network that judges a pair of strips."""
