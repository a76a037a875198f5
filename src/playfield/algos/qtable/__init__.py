"""Tabular Q-learning (Watkins and Dayan 1992)."""
