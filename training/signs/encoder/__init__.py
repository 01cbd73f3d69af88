"""Training the sign encoder, and the prototypes that classify its embeddings."""
