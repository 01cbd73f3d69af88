"""Reporting that a sink has failed, without repeating it."""

import logging

from signloop.edge.core.events import Report, Status


class Outage:
    """Reports a failure once, again for each new cause, and once more when it is over."""

    def __init__(self, report: Report, failed: str, works: str) -> None:
        self._report, self._failed, self._works = report, failed, works
        self._told: str | None = None

    def begin(self, detail: str) -> None:
        if detail != self._told:
            self._told = detail
            self._report(Status(self._failed, detail))
            # What failed may be the only sink, and then no one gets the status.
            logging.getLogger(__name__).warning(detail)

    def end(self, detail: str) -> None:
        if self._told is not None:
            self._told = None
            self._report(Status(self._works, detail))
