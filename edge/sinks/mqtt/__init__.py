"""Carrying events to a fleet's MQTT broker."""
