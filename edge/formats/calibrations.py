"""The JSON files of `signloop calibrate signer` and `signloop calibrate skin`."""

from pathlib import Path

from pydantic import BaseModel

from signloop.edge.core.errors import InputError
from signloop.edge.formats.files import replacing
from signloop.edge.formats.versioned import Model, read_json, validated

FORMAT_VERSION = 1


def load_calibration(path: Path, model: type[Model], kind: str) -> Model:
    remedy = f"Make it again with `signloop calibrate {kind}`."
    fields = read_json(path, remedy)
    if not isinstance(fields, dict) or fields.get("kind") != kind:
        raise InputError(path, f"it is not a {kind}'s calibration", f"Give a file from `signloop calibrate {kind}`.")
    return validated(model, fields, path, FORMAT_VERSION, remedy)


def save_calibration(calibration: BaseModel, path: Path) -> None:
    try:
        with replacing(path) as file:
            file.write(calibration.model_dump_json(indent=1).encode() + b"\n")
    except OSError as error:
        raise InputError(path, error.strerror or str(error), "Check the free space and the permissions.") from error
