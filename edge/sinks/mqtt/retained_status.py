"""A device's retained status: whether it runs, and what holds of it now."""

import json
import threading
import time

from signloop.edge.core.events import CAMERA_BACK, CAMERA_LOST, Event

# Each state that lasts, by the state that ends it.
_ENDS = {CAMERA_BACK: CAMERA_LOST, "recovered": "overload", "cooled": "hot", "awake": "idle", "disarmed": "armed"}
WILL = json.dumps({"state": "offline", "cause": "connection lost"}).encode()


class RetainedStatus:
    def __init__(self) -> None:
        self.is_news = threading.Event()
        self._run_id: str | None = None
        self._conditions: frozenset[str] = frozenset()

    def note(self, event: Event) -> None:
        state = event["state"] if event["type"] == "status" else ""
        conditions = (self._conditions | {state}) & set(_ENDS.values()) - {_ENDS.get(state)}
        if state == "heartbeat" or (event["run_id"], conditions) != (self._run_id, self._conditions):
            self._run_id, self._conditions = event["run_id"], conditions
            self.is_news.set()

    def message(self, waiting: int, lost: int, ended_by: str | None = None) -> bytes:
        self.is_news.clear()
        state = {"state": "online"} if ended_by is None else {"state": "offline", "cause": ended_by}
        about = {"run_id": self._run_id, "at": round(time.time(), 3), "conditions": sorted(self._conditions)}
        return json.dumps(state | about | {"sentences_waiting": waiting, "sentences_lost": lost}).encode()
