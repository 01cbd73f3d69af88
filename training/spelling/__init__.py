"""Training and scoring the network that reads fingerspelled letters."""
