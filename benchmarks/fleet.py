"""100 devices on one Mosquitto that goes away for 3 s: python -m benchmarks.fleet [CASE...].

Each is the real sink with made-up events: a sentence a second, and a command that is held for one second in five.
The peer is paho with QoS 1 and its own queue and retries, on 5 more devices.
"""

import json
import logging
import multiprocessing
import os
import signal
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from paho.mqtt.client import CallbackAPIVersion, Client

from signloop.edge.commands.gate import LEASE_S
from signloop.edge.device.tuning import open_profile
from signloop.edge.sinks.mqtt.publisher import Publisher
from tests.brokers import Mosquitto, Subscriber, until

DEVICES, PEERS = 100, 5
_RUN_S, _BEFORE_S, _AWAY_S, _HZ = 16, 4, 3, 10
_SAVING = ("persistence true",)
# What happens to the broker, and its settings.
_CASES = {
    "restarted": _SAVING,
    "stalled": _SAVING,
    "forgetful": (),
    "killed": (*_SAVING, "autosave_on_changes true", "autosave_interval 1"),
}


def plain_publish(client: Client, name: str, event: dict) -> None:
    client.publish(f"peer/{name}/{event['type']}", json.dumps(event | {"expires_at": time.time() + LEASE_S}), qos=1)


def subscribing(topic: str, client: Client) -> None:
    client.on_connect = lambda *_: client.subscribe(topic, qos=1)


def devices(profiles: list[Path], port: int) -> None:
    logging.getLogger("signloop").setLevel(logging.ERROR)
    with ExitStack() as held:
        puts = [
            held.enter_context(closing(Publisher(open_profile(one).mqtt, lambda status: None))).put for one in profiles
        ]
        for number in range(PEERS):
            client = Client(CallbackAPIVersion.VERSION2)
            client.connect("127.0.0.1", port)
            client.loop_start()
            held.callback(client.loop_stop)
            puts.append(partial(plain_publish, client, str(number)))
        began = time.monotonic()
        for step in range(_RUN_S * _HZ):
            time.sleep(max(began + step / _HZ - time.monotonic(), 0))
            for number, put in enumerate(puts):
                if (step + number) % _HZ == 0:
                    put({"type": "sentence", "run_id": "", "seq": step, "glosses": ["wave"]})
                if (step // _HZ + number) % 5 == 0:
                    put({"type": "command", "run_id": "", "name": "go", "phase": "hold", "valid_for_s": LEASE_S})
        time.sleep(2)


def report(name: str, heard: Subscriber, rover: Subscriber, count: int, back_at: float) -> None:
    sentences = [one for one in heard.on("sentence") if one["topic"].startswith(name)]
    commands = [one for one in rover.heard if one["topic"].startswith(name)]
    by_device = defaultdict(dict)
    for one in sentences:
        by_device[one["topic"]][one["seq"]] = None
    unique, disordered = sum(map(len, by_device.values())), sum(list(one) != sorted(one) for one in by_device.values())
    late = [one for one in commands if one["heard_at"] > one["expires_at"]]
    kept = sum(one["expires_at"] < back_at < one["heard_at"] for one in late)
    latest_s = max((one["heard_at"] - one["expires_at"] for one in late), default=0)
    print(
        f"  {name}: {count * _RUN_S - unique} of {count * _RUN_S} sentences lost, {len(sentences) - unique} repeated, "
        f"{disordered} devices out of order. Of {len(commands)} commands that arrived, {kept} had expired in the "
        f"outage, and {len(late)} in all were late, by up to {latest_s:.2f} s",
        flush=True,
    )


def measure(case: str, folder: Path) -> None:
    stored = [*_CASES[case], f"persistence_location {folder}/"]
    with (
        Mosquitto(folder, "allow_anonymous true", "max_queued_messages 0", *stored) as broker,
        Subscriber(broker.port, "office", partial(subscribing, "+/+/sentence")) as heard,
        # On a connection of its own, or commands would wait behind the sentences that catch up.
        Subscriber(broker.port, "rover", partial(subscribing, "+/+/command")) as rover,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
    ):
        profiles = [folder / f"{number}.toml" for number in range(DEVICES)]
        for profile in profiles:
            profile.write_text(broker.table(device=profile.stem, queue=profile.stem))
        running = pool.submit(devices, profiles, broker.port)
        until(lambda: heard.on("sentence"))
        time.sleep(_BEFORE_S)
        if case == "stalled":
            with broker.stalled():
                time.sleep(_AWAY_S)
                back_at = time.time()
        else:
            broker.stop(signal.SIGKILL if case == "killed" else signal.SIGTERM)
            time.sleep(_AWAY_S)
            back_at = time.time()
            broker.start()
        running.result()
        time.sleep(1)
    print(f"The broker is {case}, at a load average of {os.getloadavg()[0]:.1f}:")
    report("signloop", heard, rover, DEVICES, back_at)
    report("peer", heard, rover, PEERS, back_at)


if __name__ == "__main__":
    for one_case in sys.argv[1:] or _CASES:
        with tempfile.TemporaryDirectory() as scratch:
            measure(one_case, Path(scratch))
