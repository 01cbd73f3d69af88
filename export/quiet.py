"""Keeping the converters silent."""

import contextlib
import io
import logging
import warnings
from collections.abc import Iterator

from signloop.edge.device.native_logs import native_logs_hidden


@contextlib.contextmanager
def quiet() -> Iterator[None]:
    """The converters print pages of progress, partly to stdout, which belongs to our events."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with (
            native_logs_hidden(),
            warnings.catch_warnings(),
            contextlib.redirect_stdout(io.StringIO()),
            contextlib.redirect_stderr(io.StringIO()),
        ):
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(before)
