"""A profile's [mqtt] table, checked and with its files read."""

import hashlib
import logging
import os
import re
import socket
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from platformdirs import user_state_path

from signloop.edge.core.errors import InputError
from signloop.edge.core.hosts import ip_address, is_loopback
from signloop.edge.formats.files import read_text
from signloop.firmware_config.schema import Mqtt

_LONGEST_PASSWORD_BYTES = 65_535


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    tls: ssl.SSLContext | None
    username: str
    password: str | None = field(repr=False)
    # The device's own topic, under which all of its messages lie.
    topic: str

    @property
    def client_id(self) -> str:
        """Always the same, so that a new connection displaces a dead one. Every broker takes 23 letters and digits."""
        return f"signloop{_digest(self.topic)}"

    def __str__(self) -> str:
        return f"the broker {self.host}, port {self.port}"


def checked_broker(settings: Mqtt) -> Broker:
    _check_host(settings.host)
    prefix = settings.topic
    if not prefix.isprintable() or re.search(r"[+#]|^[$/]|//|/$", prefix):
        remedy = "Use names with one / between them, no + or #, and no $ at the start."
        raise InputError(f"mqtt.topic {prefix!r}", "nothing can be published under it", remedy)
    if not settings.username.isprintable():
        raise InputError("mqtt.username", "it holds a control character", "Take that out.")
    topic = f"{prefix}/{topic_level(settings.device or socket.gethostname())}"
    return Broker(settings.host, settings.port, _tls(settings), settings.username, _password(settings), topic)


def topic_level(name: str) -> str:
    """`name` as one level of a topic. What MQTT would take for a separator or a wildcard is percent-encoded."""
    return "".join(
        quote(char, safe="", errors="surrogatepass") if char in "/+#%" or not char.isprintable() else char
        for char in name
    )


def queue_folder(settings: Mqtt) -> Path:
    """The service has no home, and systemd names its state folder. A new host name or broker keeps the queue."""
    state = os.environ.get("STATE_DIRECTORY", "").partition(os.pathsep)[0] or user_state_path("signloop")
    return settings.queue or Path(state) / (f"mqtt-{_digest(settings.device)}" if settings.device else "mqtt")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:15]


def _check_host(host: str) -> None:
    if ip_address(host) is None and not re.fullmatch(r"[\w-]{1,63}(\.[\w-]{1,63})*\.?", host, re.ASCII):
        remedy = "Give only the name or address, with no mqtt:// before it. The port goes in mqtt.port."
        raise InputError(f"mqtt.host {host!r}", "it is no host name or address", remedy)


def _tls(settings: Mqtt) -> ssl.SSLContext | None:
    ca, certificate, key = settings.ca_file, settings.cert_file, settings.key_file
    if not settings.tls:
        if unused := ca or certificate or key:
            raise InputError(unused, "it is for TLS, and mqtt.tls is false", "Set that to true, or leave the file out.")
        return None
    if key is not None and certificate is None:
        raise InputError(key, "a key is of no use without its certificate", "Set mqtt.cert_file too.")
    try:
        context = ssl.create_default_context(cafile=ca)
    except OSError as error:
        raise InputError(ca, _unloaded(error), "Give mqtt.ca_file the authority's certificate, as PEM.") from error
    if certificate is not None:
        try:
            # Without a password, OpenSSL would ask for one on the terminal.
            context.load_cert_chain(certificate, key, password="")
        except OSError as error:
            remedy = "Give mqtt.cert_file and mqtt.key_file a certificate and its key, as PEM and with no passphrase."
            raise InputError(f"{certificate} with {key or 'no key file'}", _unloaded(error), remedy) from error
    return context


def _unloaded(error: OSError) -> str:
    return "TLS can't use it" if isinstance(error, ssl.SSLError) else error.strerror or str(error)


def _password(settings: Mqtt) -> str | None:
    if (file := settings.password_file) is None:
        return None
    if not settings.username:
        raise InputError(file, "a password is of no use without a user", "Set mqtt.username too.")
    lines = read_text(file).rstrip("\n").split("\n")
    if len(lines) != 1 or not 0 < len(lines[0].encode()) <= _LONGEST_PASSWORD_BYTES:
        raise InputError(file, "it holds no one password", "Put only the password in it, on one line.")
    if not (settings.tls or is_loopback(settings.host)):
        logging.getLogger(__name__).warning("mqtt.tls is false, so anyone on the network can read the password.")
    return lines[0]
