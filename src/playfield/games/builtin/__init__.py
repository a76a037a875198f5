"""Games of our own: one numba kernel each, with its drawing kept apart."""
