"""The routes. Each parses, makes the call that the command line makes, and answers."""
