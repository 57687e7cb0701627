"""Finding objects by any words: crops of the map, views of them, and SigLIP's embeddings."""
