"""What a check of `signloop doctor` finds."""

from dataclasses import dataclass
from typing import Literal

from signloop.edge.core.errors import InputError


@dataclass(frozen=True)
class Finding:
    """A fault keeps Signloop from working as it is set up. Faults and warnings have a remedy."""

    check: str
    status: Literal["ok", "warning", "fault", "skipped"]
    detail: str
    remedy: str = ""

    @classmethod
    def of(cls, check: str, error: InputError) -> "Finding":
        subject, cause, remedy = error.args
        return cls(check, "fault", f"{subject}: {cause}", remedy)
