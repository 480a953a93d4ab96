"""What root does for an installed terminal, so that nobody needs a shell: all of it follows from the config."""
