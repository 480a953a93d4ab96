"""The network that finds the eye."""
