"""Where the server listens, and the token that any address but loopback needs."""

import os
import re
import socket
from dataclasses import dataclass
from pathlib import Path

from signloop.edge.core.errors import InputError
from signloop.edge.formats.files import read_text

LOOPBACK = "127.0.0.1"
TOKEN_VARIABLE = "SIGNLOOP_TOKEN"
MAKE_TOKEN = "Make one with: python3 -c 'import secrets; print(secrets.token_urlsafe())'"
_ADDRESS = r"(?:(?:\[(?P<v6>[0-9A-Fa-f:.]+)\]|(?P<host>[A-Za-z0-9.-]*)):)?(?P<port>[0-9]{1,5})"


@dataclass(frozen=True)
class Address:
    host: str
    port: int

    @classmethod
    def parse(cls, typed: str) -> "Address":
        """HOST:PORT, or a port alone, which is on loopback."""
        found = re.fullmatch(_ADDRESS, typed.strip())
        if found is None or int(found["port"]) > 65_535:
            raise InputError(f"serve '{typed}'", "it is not HOST:PORT", "Write it as 127.0.0.1:8080 or [::1]:8080.")
        return cls((found["v6"] or found["host"] or LOOPBACK).lower(), int(found["port"]))

    def listen(self) -> socket.socket:
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            return socket.create_server((LOOPBACK if self.host == "localhost" else self.host, self.port), family=family)
        except (OSError, TypeError) as error:  # a name with an empty part is a TypeError
            cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
            remedy = "Give an address of this machine, and a port over 1023 that no other program uses."
            raise InputError(self, f"it can't be served on ({cause})", remedy) from error

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def read_token(file: Path | None) -> str | None:
    token = (os.environ.get(TOKEN_VARIABLE, "") if file is None else read_text(file)).strip()
    if file is None and not token:
        return None
    # These need no escaping in a header or in an address.
    if not re.fullmatch(r"[A-Za-z0-9._~-]{16,200}", token):
        cause = "a token must be 16 to 200 letters, digits, dots, dashes or underscores"
        raise InputError(file or TOKEN_VARIABLE, cause, MAKE_TOKEN)
    return token
