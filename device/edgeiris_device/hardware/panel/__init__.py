"""The line to an access panel, below `osdp.OsdpReader`."""
