"""Where events go: files, captions, MQTT and the overlay."""
