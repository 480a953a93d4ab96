"""On the terminal: cameras, the door, access rules, the daemon and the `edgeiris` command."""
