"""The config, with only the values that its schema shows to be harmless: numbers, choices and devices."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from edgeiris_device.cli.support.redaction import HIDDEN, redacted
from edgeiris_device.config.terminal import Config, read_config
from edgeiris_device.settings import ConfigError, read_toml

Schema = dict[str, Any]
_WHOLE = ("/", "127.", "0.", "::")  # how a whole path begins, or an address that is every machine's


def describe_config(path: Path) -> dict[str, object]:
    """One that is wrong is shown as far as it parses. Comments never are."""
    about: dict[str, object] = {"file": redacted(path.absolute()), "problem": None}
    try:
        about["settings"] = _table(read_toml(path), _forms())
        read_config(path)
    except ConfigError as error:
        about["problem"] = redacted(error)
    return about


def _forms() -> dict[str, list[Schema]]:
    """The forms that a key of each name may take, in whichever section."""
    schema = Config.model_json_schema()
    forms: dict[str, list[Schema]] = defaultdict(list, pause=[])  # another name for lockout
    for section in (schema, *schema["$defs"].values()):
        for key, own in section.get("properties", {}).items():
            forms[key] += own.get("anyOf", [own])
    return dict(forms)


def _table(table: dict[str, Any], forms: dict[str, list[Schema]]) -> dict[str, object]:
    def entries() -> Iterator[tuple[str, object]]:
        for number, (key, value) in enumerate(table.items(), 1):
            if key not in forms:
                yield f"unknown key ({number})", HIDDEN
            else:
                yield key, _table(value, forms) if isinstance(value, dict) else _value(key, value, forms[key])

    return dict(entries())


def _value(key: str, value: object, forms: list[Schema]) -> object:
    if isinstance(value, list):  # a camera's arguments may hold a password, and a password may be any word
        return [redacted(own) if key == "command" and not at else HIDDEN for at, own in enumerate(value[:100])]
    for form in forms:
        is_number = isinstance(value, int | float) and form.get("type") in ("integer", "number", "boolean")
        if is_number or value in form.get("enum", [form.get("const")]):
            return value
        if form.get("format") in ("path", "ipvanyaddress") and isinstance(value, str) and value.startswith(_WHOLE):
            return redacted(value)
    return HIDDEN
