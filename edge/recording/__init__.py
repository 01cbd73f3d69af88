"""Recording takes into a data set, and measuring a signer."""
