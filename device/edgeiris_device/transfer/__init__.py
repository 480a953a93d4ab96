"""Data in and out: backups, bulk enrolment, and exports."""
