"""Every game as a batched Game: sources, the worker pool and transforms."""
