"""Finding and tracking people and hands in frames."""
