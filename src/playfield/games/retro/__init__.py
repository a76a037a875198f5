"""Console games, on stable-retro."""
