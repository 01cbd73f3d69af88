"""The MQTT sink, against a real broker."""

import itertools
import shutil
import signal
import subprocess
import threading
import time
from contextlib import closing, contextmanager

import pytest
from brokers import ABSENT, MOSQUITTO, Mosquitto, Subscriber, until
from helpers import of_type, said, signed
from profiles import profile_of

from signloop.edge import run
from signloop.edge.commands.gate import LEASE_S
from signloop.edge.device.tuning import open_profile
from signloop.edge.sinks.mqtt import link, publisher

pytestmark = pytest.mark.skipif(MOSQUITTO is None, reason=ABSENT)
_SEQ = itertools.count()


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(publisher, "FIRST_RETRY_S", 0.02)
    monkeypatch.setattr(publisher, "LONGEST_RETRY_S", 0.1)


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as started:
        yield started


@contextmanager
def device(folder, table):
    """Gives a function that publishes an event, with the statuses as its attribute."""

    def put(kind, **fields):
        sink.put({"type": kind, "run_id": "run", "seq": next(_SEQ), **fields})

    put.statuses = []
    with closing(publisher.Publisher(open_profile(profile_of(folder, table)).mqtt, put.statuses.append)) as sink:
        yield put


def told(put, state):
    return until(lambda: [status.detail for status in put.statuses if status.state == state])[-1]


def command(put, name, phase="hold"):
    put("command", name=name, phase=phase, valid_for_s=0.0 if phase == "end" else LEASE_S)


def held(put, heard, name, phase="hold"):
    """A busy machine may let any one command expire, so it is repeated as a held gesture is."""
    return until(lambda: [one for one in heard.on("command") if one["name"] == name] or command(put, name, phase))[0]


def glosses(heard):
    """Each sentence once, as a receiver takes them."""
    return [" ".join(one["glosses"]) for one in {one["seq"]: one for one in heard.on("sentence")}.values()]


def test_a_run_publishes_its_events_under_the_devices_topic_and_leaves_its_status(motions, broker, tmp_path):
    profile = profile_of(tmp_path, broker.table(topic="site/lobby"))
    with Subscriber(broker.port) as heard:
        events = []
        for event in run(motions, signed("clap wave", "knock").clip, profile=profile):
            events.append(event)
            until(lambda: len(glosses(heard)) == len(said(events)))
        until(lambda: heard.on("status")[-1]["state"] == "offline")
    for event, message in zip(of_type(events, "sentence"), heard.on("sentence"), strict=True):
        assert {key: message[key] for key in event} == event
    assert {one["topic"] for one in heard.heard} == {f"site/lobby/one/{to}" for to in ("sentence", "event", "status")}
    assert {one["type"] for one in heard.on("event")} == {"word", "summary"}
    with Subscriber(broker.port) as later:
        (status,) = until(lambda: later.heard)
    assert (status["retained"], status["cause"], status["run_id"]) == (True, "stopped", events[0]["run_id"])
    assert list((tmp_path / "queue").iterdir()) == []


def test_the_retained_status_follows_what_holds(broker, tmp_path):
    with device(tmp_path, broker.table()) as put, Subscriber(broker.port) as heard:
        for state, conditions in ("hot", ["hot"]), ("camera_lost", ["camera_lost", "hot"]), ("cooled", ["camera_lost"]):
            put("status", state=state, detail="")
            until(lambda wanted=conditions: [one["conditions"] for one in heard.on("status")][-1:] == [wanted])
        with Subscriber(broker.port) as later:
            status = until(lambda: later.on("status"))[0]
    assert (status["retained"], status["state"], status["conditions"]) == (True, "online", ["camera_lost"])


def test_names_and_glosses_stay_text(broker, tmp_path):
    odd = ["a/#", "+", "<script>", "--help", "$SYS", "手話\0"]
    with Subscriber(broker.port) as heard, device(tmp_path, broker.table(device="a/# +%2F\n手")) as put:
        put("sentence", glosses=odd)
        assert held(put, heard, "a/#")["topic"] == "signloop/a%2F%23 %2B%252F%0A手/command"
        assert until(lambda: heard.on("sentence"))[0]["glosses"] == odd
    assert {one["topic"].count("/") for one in heard.heard} == {2}


def test_sentences_outlast_the_broker_and_the_run_and_commands_do_not(broker, tmp_path):
    with device(tmp_path, broker.table()) as put:
        with Subscriber(broker.port) as heard:
            held(put, heard, "early")
        broker.stop(signal.SIGKILL)
        told(put, "broker_lost")
        put("sentence", glosses=["one"])
    with device(tmp_path, broker.table()) as put:
        put("sentence", glosses=["two"])
        for name, phase in ("go", "start"), ("go", "end"), ("stop", "start"):
            command(put, name, phase)
        assert "refused" in told(put, "broker_lost")
        time.sleep(LEASE_S)
        broker.start()
        # This broker has forgotten its subscribers, and the device is back before them.
        assert "2 sentences waited" in told(put, "broker_back")
        with Subscriber(broker.port) as heard:
            until(lambda: len(glosses(heard)) == 2)
            held(put, heard, "fresh")
    assert glosses(heard) == ["one", "two"]
    assert {one["name"] for one in heard.on("command")} == {"fresh"}


@pytest.mark.parametrize("is_given_up", [False, True])
def test_a_stalled_broker_gets_no_command_to_pass_on_when_it_wakes(broker, tmp_path, monkeypatch, is_given_up):
    with Subscriber(broker.port) as heard, device(tmp_path, broker.table()) as put:
        until(lambda: heard.on("status"))
        with monkeypatch.context() as patch, broker.stalled():
            patch.setattr(link, "ANSWER_S", 0.1 if is_given_up else 60)
            for number in range(1_000):
                command(put, "stale", ("start", "hold", "end")[number % 3])
            put("sentence", glosses=["kept"])
            time.sleep(LEASE_S)
            assert not is_given_up or "no answer" in told(put, "broker_lost")
        fresh = held(put, heard, "fresh")
        assert until(lambda: glosses(heard)) == ["kept"]
    assert {one["name"] for one in heard.on("command")} == {"fresh"}
    assert (fresh["qos"], 0 < fresh["valid_for_s"] <= LEASE_S) == (0, True)
    assert fresh["expires_at"] == pytest.approx(fresh["at"] + LEASE_S, abs=0.002)


def test_a_run_that_ends_while_the_broker_stalls_leaves_no_thread_and_keeps_its_sentence(broker, tmp_path, monkeypatch):
    monkeypatch.setattr(link, "ANSWER_S", 600)
    monkeypatch.setattr(link, "KEEPALIVE_S", 600)
    monkeypatch.setattr(publisher, "_DRAINING_S", 0.05)
    monkeypatch.setattr(publisher, "_LEAVING_S", 0.05)
    with broker.stalled():
        with device(tmp_path, broker.table()) as put:
            put("sentence", glosses=["kept"])
        until(lambda: "signloop-mqtt" not in [thread.name for thread in threading.enumerate()])
    assert len(list(tmp_path.glob("queue/sentence-*"))) == 1


def test_a_stored_session_gets_the_sentences_and_no_command(broker, tmp_path):
    with Subscriber(broker.port, "rover"):
        pass
    with Subscriber(broker.port) as heard, device(tmp_path, broker.table()) as put:
        held(put, heard, "go")
        assert held(put, heard, "over", "end")["valid_for_s"] == 0
        put("sentence", glosses=["kept"])
        until(lambda: glosses(heard))
    with Subscriber(broker.port, "rover") as back:
        assert until(lambda: glosses(back)) == ["kept"]
    assert back.on("command") == []


def test_a_wall_clock_that_jumps_revives_no_command_and_loses_no_sentence(broker, tmp_path, monkeypatch):
    real = time.time
    with Subscriber(broker.port) as heard, device(tmp_path, broker.table()) as put:
        until(lambda: heard.on("status"))
        with broker.stalled():
            command(put, "stale")
            put("sentence", glosses=["before"])
            monkeypatch.setattr(time, "time", lambda: real() - 86_400)
            put("sentence", glosses=["after"])
            time.sleep(LEASE_S)
        assert held(put, heard, "fresh")["expires_at"] < real() - 86_000
        until(lambda: len(glosses(heard)) == 2)
    assert (glosses(heard), {one["name"] for one in heard.on("command")}) == (["before", "after"], {"fresh"})


def test_an_error_in_the_sinks_own_thread_costs_only_the_connection(broker, tmp_path):
    with Subscriber(broker.port) as heard, device(tmp_path, broker.table()) as put:
        until(lambda: put("word", gloss=object()) or put.statuses)
        put("sentence", glosses=["kept"])
        assert until(lambda: glosses(heard)) == ["kept"]
    assert "TypeError" in told(put, "broker_lost")


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    """Self-signed certificates, and the broker's users."""
    if not (shutil.which("openssl") and shutil.which("mosquitto_passwd")):
        pytest.skip("needs openssl and mosquitto_passwd")
    folder = tmp_path_factory.mktemp("keys")
    for name in ("broker", "device"):
        line = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
        line += f" -subj /CN={name} -addext subjectAltName=IP:127.0.0.1 -keyout {name}.key -out {name}.pem"
        subprocess.run(line.split(), cwd=folder, check=True, capture_output=True)
    (folder / "users").write_text("writer:pass word\nreader:pass word\n")
    subprocess.run(["mosquitto_passwd", "-U", folder / "users"], check=True, capture_output=True)
    (folder / "rights").write_text("user writer\ntopic readwrite #\nuser reader\ntopic read #\n")
    (folder / "right").write_bytes(b"pass word\r\n")
    (folder / "wrong").write_text("guess")
    return folder


@pytest.mark.parametrize(
    ("change", "state", "cause"),
    [
        ({}, None, None),
        ({"password_file": "wrong"}, "broker_lost", "Not authorized"),
        ({"ca_file": "device.pem"}, "broker_lost", "signed certificate"),
        ({"host": "localhost"}, "broker_lost", "not valid for 'localhost'"),
        ({"cert_file": "", "key_file": ""}, "broker_lost", "commands are dropped"),
        ({"username": "reader"}, "sentences_refused", "Not authorized"),
    ],
)
def test_tls_and_credentials(keys, tmp_path, change, state, cause):
    def trusting(client):
        client.tls_set(str(keys / "broker.pem"), str(keys / "device.pem"), str(keys / "device.key"))
        client.username_pw_set("reader", "pass word")

    files = {"cafile": "device.pem", "certfile": "broker.pem", "keyfile": "broker.key"}
    files |= {"password_file": "users", "acl_file": "rights"}
    own = {"ca_file": "broker.pem", "cert_file": "device.pem", "key_file": "device.key", "password_file": "right"}
    own |= {"tls": True, "username": "writer"} | change
    own |= {key: str(keys / name) for key, name in own.items() if key.endswith("_file") and name}
    settings = ["require_certificate true", *(f"{key} {keys / name}" for key, name in files.items())]
    with (
        Mosquitto(tmp_path, *settings) as broker,
        Subscriber(broker.port, prepare=trusting) as heard,
        device(tmp_path, broker.table(**own)) as put,
    ):
        put("sentence", glosses=["secret"])
        if state is None:
            held(put, heard, "go")
            until(lambda: glosses(heard))
        else:
            assert cause in told(put, state)
    assert (glosses(heard), len(list((tmp_path / "queue").iterdir()))) == (([], 1) if state else (["secret"], 0))
