"""`--serve`, as a service runs it."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from urllib.request import ProxyHandler, build_opener

import cv2
import numpy as np
import pytest
from helpers import SIGNLOOP
from profiles import profile_of

from signloop.cli import run
from signloop.cli.main import main

fetch = build_opener(ProxyHandler({})).open


def test_the_demo_serves_until_sigterm_and_keeps_sentences_out_of_the_journal(tmp_path):
    with (tmp_path / "journal").open("w") as journal:
        status = os.fstat(journal.fileno())
        environment = os.environ | {"JOURNAL_STREAM": f"{status.st_dev}:{status.st_ino}", "SIGNLOOP_TOKEN": ""}
        command = [*SIGNLOOP, "demo", "--serve", "127.0.0.1:0", "--seed", "1"]
        demo = subprocess.Popen(command, stdout=journal, stderr=subprocess.PIPE, text=True, env=environment)
    with demo:
        try:
            url, port = re.search(r"(http://127.0.0.1:(\d+))/", demo.stderr.readline()).groups()
            with fetch(f"{url}/events", timeout=600) as stream, socket.create_connection(("127.0.0.1", port)) as silent:
                silent.sendall(b"GET /screen HTTP/1.1\r\nHost: localhost\r\n\r\n")
                events = (json.loads(line[5:]) for line in stream if line.startswith(b"data:"))
                assert next(event for event in events if event["type"] != "status")["pack"] == "motions"
                with fetch(f"{url}/picture.jpg", timeout=90) as image:
                    assert cv2.imdecode(np.frombuffer(image.read(), np.uint8), cv2.IMREAD_COLOR).std() > 30
                demo.send_signal(signal.SIGTERM)
                assert list(events)[-1]["type"] == "summary"
                assert demo.wait(90) == 0
        finally:
            demo.kill()
        assert "Traceback" not in demo.stderr.read()
    logged = [json.loads(line)["type"] for line in (tmp_path / "journal").read_text().splitlines()]
    assert set(logged) - {"status"} == {"summary"}


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("lobby", "it is not HOST:PORT"),
        ("127.0.0.1:99999", "it is not HOST:PORT"),
        ("0.0.0.0:0", "needs a token"),
        ("127.0.0.1:{taken}", "Address already in use"),
    ],
)
def test_an_address_that_cannot_be_served_exits_2(address, message, monkeypatch, capsys):
    monkeypatch.delenv("SIGNLOOP_TOKEN", raising=False)
    with socket.create_server(("127.0.0.1", 0)) as other, pytest.raises(SystemExit) as ended:
        serve = address.format(taken=other.getsockname()[1])
        monkeypatch.setattr(sys, "argv", ["signloop", "run", "motions", "--source", "absent.npz", "--serve", serve])
        main()
    assert (ended.value.code, message in capsys.readouterr().err) == (2, True)


def test_the_demo_keeps_off_a_devices_broker_record_and_address(tmp_path, monkeypatch, capsys):
    started = []
    monkeypatch.setattr(run, "start", lambda packs, source, profile, *_: started.append(profile))
    monkeypatch.setattr(run, "_play", lambda *_: None)
    text = 'kiosk.serve = "127.0.0.1:0"\nsinks.file = "events.jsonl"\nmqtt.host = "localhost"'
    monkeypatch.setattr(sys, "argv", ["signloop", "demo", "--profile", str(profile_of(tmp_path, text))])
    with suppress(SystemExit):
        main()
    assert [(profile.mqtt.host, profile.sinks.file) for profile in started] == [("", None)]
    assert "sends nothing to the profile's broker" in capsys.readouterr().err
