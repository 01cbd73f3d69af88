"""`archive.json`: the device that an archive is for, what it needs there, and the checksum of each file."""

import json
import zipfile
from dataclasses import asdict, dataclass

from signloop.edge.core.errors import InputError

LISTING = "archive.json"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Target:
    name: str
    machine: str
    python: str
    # The oldest that runs the wheels: 35 is glibc 2.35.
    glibc_minor: int


@dataclass(frozen=True)
class Listing:
    version: str
    target: Target
    # Of the device's profile.
    needs_tensorrt: bool
    needs_kinect: bool
    kinect_library: str | None
    installed_bytes: int
    sha256: dict[str, str]

    def under(self, folder: str) -> list[str]:
        return [name for name in self.sha256 if name.startswith(f"{folder}/")]

    def to_json(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self)}, indent=1)


def read_listing(archive: zipfile.ZipFile) -> Listing:
    try:
        fields = json.loads(archive.read(LISTING))
        if fields.pop("format_version") != FORMAT_VERSION:
            raise ValueError("another format version")
        return Listing(**fields | {"target": Target(**fields["target"])})
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        cause = f"its {LISTING} can't be read ({error})"
        raise InputError(archive.filename, cause, "Build it again with `signloop deploy`.") from error
