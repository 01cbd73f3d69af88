"""The types, events and errors that every other folder shares."""
