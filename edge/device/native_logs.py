"""TFLite's C++ code writes notices straight to stderr and has no switch for them. Its errors are raised."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

_STDERR = 2


@contextmanager
def native_logs_hidden() -> Iterator[None]:
    with open(os.devnull, "wb") as nowhere:
        shown = os.dup(_STDERR)
        os.dup2(nowhere.fileno(), _STDERR)
        try:
            yield
        finally:
            os.dup2(shown, _STDERR)
            os.close(shown)
