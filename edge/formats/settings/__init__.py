"""What each kind of pack stores beside its networks."""
