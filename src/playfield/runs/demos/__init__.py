"""Reading `--demos`: recordings are replayed and checked, and datasets are read."""
