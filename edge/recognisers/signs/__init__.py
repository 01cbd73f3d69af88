"""The sign recogniser: clean the tracks, segment, classify runs of segments, search."""
