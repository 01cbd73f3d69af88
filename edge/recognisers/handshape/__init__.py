"""Hand shapes from depth: crops around the palms, and naming them."""
