"""New signs from a few takes each, with no training: they are matched in the space of a pack's encoder."""
