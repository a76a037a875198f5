"""Replay memory, and the learner that plays into it and learns from it."""
