"""What an engineer runs on a device: checks, timings and the pack store."""
