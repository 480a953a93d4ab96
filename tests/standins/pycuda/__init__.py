"""A strict stand-in for PyCUDA."""
