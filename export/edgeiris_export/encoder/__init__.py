"""The network that turns a strip into a code."""
