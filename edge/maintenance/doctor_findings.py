"""What a check of `signloop doctor` finds."""

from dataclasses import dataclass
from typing import Literal

from signloop.edge.core.errors import InputError

Severity = Literal["ok", "warning", "fault", "skipped"]


@dataclass(frozen=True)
class Finding:
    """A fault keeps Signloop from working as it is set up. Faults and warnings have a remedy."""

    check: str
    status: Severity
    detail: str
    remedy: str = ""

    @classmethod
    def of(cls, check: str, error: InputError, status: Severity = "fault") -> "Finding":
        subject, cause, remedy = error.args
        return cls(check, status, f"{subject}: {cause}", remedy)
