"""The lock, its inputs, and the line to an access panel."""
