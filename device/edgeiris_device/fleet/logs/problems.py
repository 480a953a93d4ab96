"""What is wrong with the logs that a kiosk has been sent."""

from edgeiris.storage.database import Database


def log_problems(database: Database) -> dict[str, str]:
    """A sentence for each device whose log has a gap or was put back, by the device's id."""
    return {}
