"""Carrying events to a fleet's MQTT broker."""

from signloop.edge.core.sink import Sink, SinkSettings


def open_mqtt(settings: SinkSettings) -> Sink | None:
    if not settings.profile.mqtt.host:
        return None
    # paho is slow to import, and most runs have no broker.
    from signloop.edge.sinks.mqtt.publisher import Publisher

    return Publisher(settings.profile.mqtt, settings.report, settings.realtime)
