"""From a pack to its engine, for each kind of pack that finds hands."""
