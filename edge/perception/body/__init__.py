"""The body tracker: joints from depth alone."""
