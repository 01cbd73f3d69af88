"""The web server, its access rules and its event streams."""
