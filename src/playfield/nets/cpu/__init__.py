"""Compiled forward and backward passes, for learning quickly on a CPU."""
