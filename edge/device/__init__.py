"""The machine: its folders, libraries, temperature and systemd."""
