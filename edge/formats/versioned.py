"""JSON files with a `format_version`, read into a model."""

import json
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from signloop.edge.core.errors import InputError
from signloop.edge.formats.files import read_text

Model = TypeVar("Model", bound=BaseModel)


def read_json(path: Path, remedy: str) -> object:
    text = read_text(path)
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(path, f"not valid JSON ({error})", remedy) from error


def validated(model: type[Model], fields: object, path: Path, newest_version: int, remedy: str) -> Model:
    version = fields.get("format_version") if isinstance(fields, dict) else None
    if isinstance(version, int) and version > newest_version:
        raise InputError(
            path, f"it has format {version}, and this Signloop reads up to {newest_version}", "Upgrade Signloop."
        )
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "its content"
        raise InputError(path, f"{where}: {first['msg']}", remedy) from error
