"""From what was perceived to words, gestures and hand shapes."""
