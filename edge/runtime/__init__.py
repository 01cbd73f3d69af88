"""The loop: loading packs, pacing frames, shedding load and switching packs."""
