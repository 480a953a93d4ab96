"""Every device's audit log, at the desk."""
