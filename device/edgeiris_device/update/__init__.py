"""Install a signed release beside the running one, try it, and go back from it."""
