import socket

import pytest
from profiles import profile_of

from signloop.edge import InputError
from signloop.edge.device.tuning import open_profile
from signloop.edge.sinks.mqtt.broker import checked_broker, queue_folder, topic_level


def settings(folder, lines=""):
    return open_profile(profile_of(folder, "[mqtt]\n" + lines + '\nhost = "127.0.0.1"' * ("host" not in lines))).mqtt


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ('host = "mqtts://127.0.0.1"', "no host name or address"),
        ('host = "localhost:1883"', "The port goes in mqtt.port"),
        *((f'topic = "{topic}"', "nothing can be published") for topic in ("a/#", "+", "$SYS", "a//b", "a/", r"a\n")),
        ('ca_file = "absent.pem"', "absent.pem: No such file"),
        ('ca_file = "text"', "TLS can't use it"),
        ('cert_file = "text"', "a certificate and its key"),
        ('key_file = "text"', "Set mqtt.cert_file too"),
        ('tls = false\nca_file = "text"', "mqtt.tls is false"),
        ('password_file = "text"', "Set mqtt.username too"),
        ('username = "me"\npassword_file = "text"', "on one line"),
        ('username = "me"\npassword_file = "absent"', "absent: No such file"),
    ],
)
def test_settings_that_cannot_work_are_refused(tmp_path, lines, message):
    (tmp_path / "text").write_text("two\nlines\n")
    with pytest.raises(InputError, match=message):
        checked_broker(settings(tmp_path, lines))


def test_by_default_tls_checks_the_broker_and_the_machine_names_the_topic(tmp_path):
    broker = checked_broker(settings(tmp_path))
    assert (broker.tls.check_hostname, broker.topic) == (True, f"signloop/{topic_level(socket.gethostname())}")


def test_the_services_queue_is_in_its_state_folder_and_apart_for_each_device(tmp_path, monkeypatch):
    monkeypatch.setenv("STATE_DIRECTORY", str(tmp_path))
    folders = {queue_folder(settings(tmp_path, f'device = "{name}"')) for name in ("", "a", "../../b")}
    assert [folder.parent for folder in folders] == [tmp_path] * 3
