"""Reading a profile: a built-in one, or a user's file on top of one."""

import io
import json
import os
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

import tomli
from pydantic import ValidationError

from signloop.firmware_config.schema import Profile
from signloop.firmware_config.source_names import without_password

__all__ = ["NAMES", "Profile", "ProfileError", "load_profile", "profile_file"]

NAMES = ("desktop", "field", "kiosk", "rover")
_BUILT_IN = Path(__file__).with_name("profiles")
_BASE, _EXTENDS = "desktop", "extends"
_MAX_BYTES = 64 * 1024
_SHOWN_CHARS = 80


class ProfileError(ValueError):
    def __init__(self, file: object, cause: str, remedy: str) -> None:
        super().__init__(file, cause, remedy)
        self.file, self.cause, self.remedy = file, cause, remedy

    def __str__(self) -> str:
        return f"{self.file}: {self.cause}. {self.remedy}"


def profile_file(name_or_path: str | os.PathLike[str]) -> Path:
    """A name always means the built-in profile. A file of that name is ./NAME."""
    if isinstance(name_or_path, str) and name_or_path.casefold() in NAMES:
        return _BUILT_IN / f"{name_or_path.casefold()}.toml"
    if not os.path.exists(name_or_path) or os.path.isdir(name_or_path):
        raise ProfileError(name_or_path, "no such profile", f"Give a TOML file, or one of {', '.join(NAMES)}.")
    return Path(name_or_path)


def load_profile(name_or_path: str | os.PathLike[str]) -> Profile:
    file = profile_file(name_or_path)
    own, values = _read(file), _read(profile_file(_BASE))
    if (version := own.get("format_version", 1)) != 1:
        raise ProfileError(file, f"its format_version is {_shown(version)}, not 1", "Update Signloop.")
    _check_keys(file, own, {**values, _EXTENDS: _BASE})
    if (base := own.pop(_EXTENDS, _BASE)) not in NAMES:
        raise ProfileError(file, f"it extends {_shown(base)}, which is no profile", f"Use one of {', '.join(NAMES)}.")
    for layer in (_read(profile_file(base)), own):
        for key, value in layer.items():
            values[key] = values[key] | value if isinstance(value, dict) and isinstance(values[key], dict) else value
    try:
        return Profile.model_validate(values, context={"folder": file.absolute().parent})
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(part for part in first["loc"] if isinstance(part, str))
        rule = first["msg"].removeprefix("Value error, ").replace("Input should", "it should", 1)
        raise ProfileError(file, f"{key} can't be {_shown(first['input'])}", f"{rule[0].upper()}{rule[1:]}.") from error


def _read(file: Path) -> dict[str, Any]:
    try:
        with file.open("rb") as opened:
            content = opened.read(_MAX_BYTES + 1)
        if len(content) > _MAX_BYTES:
            raise ProfileError(file, "it is over 64 KiB", "Check that it is the right file.")
        return tomli.loads(io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read())
    except OSError as error:
        raise ProfileError(file, error.strerror or str(error), "Check the path and its permissions.") from error
    except UnicodeDecodeError as error:
        raise ProfileError(file, "it is not UTF-8 text", "Save it as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        remedy = "Write each line as key = value, with text in straight quotes."
        raise ProfileError(file, f"it is not valid TOML: {error}", remedy) from error


def _check_keys(file: Path, own: dict[str, Any], known: dict[str, Any]) -> None:
    valid = list(_keys(known))
    for table, key in _keys(own):
        if (table, key) not in valid:
            to_table, to_key = _nearest(table, key, valid)
            place = f"under [{to_table}]" if to_table else "above the first table"
            is_moved = to_table != table and not isinstance(known.get(to_key), dict)
            remedy = f"The nearest valid one is {_dotted(to_table, to_key)}{f', {place}' if is_moved else ''}."
            raise ProfileError(file, f"it has the unknown key {_shown(_dotted(table, key))}", remedy)
        if not table and isinstance(known[key], dict) and not isinstance(own[key], dict):
            remedy = f"Write [{key}] on a line of its own, and under it any of {', '.join(known[key])}."
            raise ProfileError(file, f"{key} is a table, and can't be {_shown(own[key])}", remedy)


def _keys(values: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Each key with its table's name, which is empty at the top."""
    for name, value in values.items():
        yield "", name
        if isinstance(value, dict):
            yield from ((name, key) for key in value)


def _nearest(table: str, key: str, valid: Iterable[tuple[str, str]]) -> tuple[str, str]:
    """The right key in the wrong table is as common as a misspelt one, so the table counts for little."""
    return max(valid, key=lambda one: SequenceMatcher(None, key.lower(), one[1]).ratio() + 0.2 * (one[0] == table))


def _dotted(table: str, key: str) -> str:
    return f"{table}.{key}" if table else key


def _shown(value: object) -> str:
    text = without_password(json.dumps(value, ensure_ascii=False, default=str))
    return text if len(text) <= _SHOWN_CHARS else f"{text[:_SHOWN_CHARS]}..."
