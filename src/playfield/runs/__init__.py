"""A training run: its configuration, folder, checkpoints and loop."""
