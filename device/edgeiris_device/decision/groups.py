"""Which groups a door admits: those that the desk gives it, which its own file can only narrow."""

from collections.abc import Sequence
from typing import TypedDict

from edgeiris.storage.database import Database
from edgeiris.storage.settings import Setting
from edgeiris_device.access.rules import group_key
from edgeiris_device.access.site import Site
from edgeiris_device.config.terminal import Config


class DeskGroups(TypedDict):
    groups: list[str]
    trusted: bool  # False if only a distrusted kiosk has set them, so that they give nothing and only narrow


DESK_GROUPS = Setting[DeskGroups | None]("desk-groups", None)  # of this device


def admitted_groups(config: Config, database: Database) -> Sequence[str] | None:
    """None for all."""
    if not Site(database).fleet_role():
        return config.door.groups
    return in_effect(database.setting(DESK_GROUPS), config.door.groups)


def in_effect(desk: DeskGroups | None, own: Sequence[str] | None) -> tuple[str, ...]:
    """At a fleet's door, whose file names `own`."""
    if not desk:
        return tuple(own or ())
    if own is None:
        return tuple(desk["groups"]) if desk["trusted"] else ()
    return in_both(desk["groups"], own)


def in_both(groups: Sequence[str], others: Sequence[str]) -> tuple[str, ...]:
    keys = set(map(group_key, others))
    return tuple(group for group in groups if group_key(group) in keys)
