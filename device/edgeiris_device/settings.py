"""Typed TOML files, in which a mistake names the key and the fix."""

import difflib
import re
import reprlib
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, model_validator

from edgeiris.errors import EdgeIrisError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_LARGEST = 256 << 10  # characters; the parser needs up to 400 times as much
_DEEPEST = 8  # parts of a dotted key, which costs the parser the square of their number
_KEY_PART = r"""[ \t]*(?:[\w-]+|"(?:[^"\\\n]|\\.)*"|'[^'\n]*')[ \t]*"""
_TOO_DEEP = rf"(?m)(?:^|[\[{{,])(?:{_KEY_PART}\.){{{_DEEPEST}}}"


class ConfigError(EdgeIrisError):
    pass


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        for key, value in given.items() if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                near = difflib.get_close_matches(key.lower(), cls.model_fields, 1)
                fix = f"did you mean {near[0]}?" if near else f"the keys here are {', '.join(cls.model_fields)}"
                raise WrongKey(key, f"unknown key; {fix}")
            if isinstance(value, bool) and cls.model_fields[key].annotation is not bool:
                raise WrongKey(key, "takes a value, not true or false")
        return given


class WrongKey(ValueError):
    """For a section's validator to raise, with the key and the fix."""


def _beside_file(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    if "\0" in str(path):
        raise ValueError("a path cannot hold a NUL character")
    try:
        return folder / path.expanduser()
    except RuntimeError:
        raise ValueError(f"{path.parts[0]} is nobody's home folder; write the whole path") from None


RelativePath = Annotated[Path, AfterValidator(_beside_file)]  # to the file's own folder
Seconds = Annotated[float, Field(gt=0, le=3600)]
Settings = TypeVar("Settings", bound=Section)


def read_settings(kind: type[Settings], path: Path) -> Settings:
    table = read_toml(path)
    try:
        return kind.model_validate(table, context={"folder": path.absolute().parent})
    except ValidationError as error:
        raise ConfigError(f"{path}: {explain(error.errors()[0], table)}") from None


def read_toml(path: Path) -> dict[str, Any]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(_LARGEST + 1)
        if len(text) > _LARGEST:
            raise ConfigError(f"{path}: larger than {_LARGEST >> 10} KiB; is this the right file?")
        if deep := re.search(_TOO_DEEP, text):
            line = text.count("\n", 0, deep.end()) + 1
            raise ConfigError(f"{path}, line {line}: a key has over {_DEEPEST} dotted parts; is this the right file?")
        return tomllib.loads(text)
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        fix = "type pasted no-break spaces again" if "\N{NO-BREAK SPACE}" in text else 'text goes in "straight quotes"'
        raise ConfigError(f"{path}: not valid TOML: {error}; {fix}") from None
    except (RecursionError, ValueError):
        raise ConfigError(f"{path}: a value is too long or too deeply nested; is this the right file?") from None


def explain(problem: Mapping[str, Any], table: dict[str, Any]) -> str:
    """One of pydantic's errors about `table`, as the key and the fix."""
    keys, section, context = [], table, problem.get("ctx", {})
    tagged = None
    for part in problem["loc"]:  # it also holds the value of each `type` on the way, which is not a key
        if isinstance(section, dict) and section is not tagged and section.get("type") == part:
            tagged = section
            continue
        keys.append(str(part + 1 if isinstance(part, int) else part))
        section = section.get(part) if isinstance(section, dict) else None  # type: ignore[assignment]
    if isinstance(cause := context.get("error"), WrongKey):
        keys, message = [*keys, cause.args[0]], cause.args[1]
    elif cause:
        message = str(cause)
    elif problem["type"] == "union_tag_invalid":
        keys, message = [*keys, "type"], f"{context['tag']!r} is unknown; choose from {context['expected_tags']}"
    elif problem["type"] in ("missing", "union_tag_not_found"):
        keys, message = keys if problem["type"] == "missing" else [*keys, "type"], "missing; add it"
    elif problem["input"] is None and problem["type"] != "extra_forbidden":
        message = "cannot be empty; fill it in"
    else:
        message = f"{problem['msg'].replace('Input should', 'should')}, not {reprlib.repr(problem['input'])}"
    return f"{'.'.join(keys)}: {message}" if keys else message
