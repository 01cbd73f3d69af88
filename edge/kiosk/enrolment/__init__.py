"""Teaching new signs from the operator page."""
