"""Kinds of audit record, and what each is called on a page."""

# What happens at the door, as against changes to who may pass it.
DOOR_EVENTS = frozenset(
    {"decision", "unlocked", "undelivered", "unrecorded", "exit", "alarm", "alarm_cleared", "fault", "recovered"}
    | {"lockdown", "lockdown_lifted", "lockout", "lockout_ended"}
)
# What the Events page shows.
LIVE_EVENTS = DOOR_EVENTS | {"log_gap", "log_put_back", "door_silent", "door_heard", "command_refused"}

# Every event, by topic. A record of `suspended` or `resumed` has the event `edited`.
TOPICS = {
    "At the door": {
        "decision": "Granted or denied",
        "undelivered": "Output failed",
        "unrecorded": "Visitor not recorded",
        "exit": "Exit button",
        "unlocked": "Unlocked",
        "alarm": "Alarm",
        "alarm_cleared": "Alarm cleared",
        "fault": "Fault",
        "recovered": "Fault ended",
        "lockdown": "Lockdown",
        "lockdown_lifted": "Lockdown lifted",
        "lockout": "Lockout",
        "lockout_ended": "Lockout ended",
    },
    "People and rules": {
        "added": "Added",
        "enrolled": "Enrolled",
        "edited": "Edited",
        "suspended": "Suspended",
        "resumed": "Resumed",
        "removed": "Erased",
        "merged": "Merged",
        "override": "Eye vouched for",
        "exported": "Data exported",
        "imported": "List imported",
        "facility": "Facility code set",
        "rules": "Rules changed",
        "conflict": "Conflict",
        "conflict_settled": "Conflict settled",
    },
    "Accounts": {
        "login": "Login",
        "login_failed": "Login failed",
        "password_changed": "Password changed",
        "account_added": "Account added",
        "account_removed": "Account removed",
        "token_added": "Token added",
        "token_removed": "Token removed",
    },
    "The site's doors": {
        "door_command": "Command sent",
        "door_answer": "Command's outcome",
        "command_refused": "Command refused",
        "door_groups": "Door's groups set",
        "door_silent": "Door silent",
        "door_heard": "Door back",
        "paired": "Device paired",
        "roster": "New roster",
        "distrusted": "Device distrusted",
        "key_rotated": "Site key changed",
        "invited": "Invitation made",
        "invitation_withdrawn": "Invitation withdrawn",
        "join_refused": "Terminal refused",
        "changes_exported": "Saved to a stick",
        "synced": "Synced after restore",
        "vouched": "Vouched for",
        "hardware_accepted": "Hardware accepted",
        "identity_reset": "Identity reset",
    },
    "Logs": {
        "log_gap": "Gap in the log",
        "log_put_back": "Log put back",
        "log_acknowledged": "Log fault acknowledged",
        "log_written_off": "Copied records lost",
        "audit_gap": "Records lost",
        "damaged": "Damaged record",
    },
    "The device": {
        "reloaded": "Reloaded",
        "clock_accepted": "Clock accepted",
        "model": "Model installed",
        "panel_pairing": "Panel pairing begun",
        "panel_pairing_ended": "Panel pairing ended",
        "recovery_key": "Recovery key made",
        "backup": "Backup",
        "restored": "Restored",
        "update_begun": "Update begun",
        "updated": "Updated",
        "rolled_back": "Rolled back",
        "upgrade_kept": "Upgrade kept",
        "soak": "Soak test",
    },
}
LABELS = {event: label for labels in TOPICS.values() for event, label in labels.items()}
