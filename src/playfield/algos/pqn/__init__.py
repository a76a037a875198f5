"""Parallelised Q-networks (Gallici et al. 2024): Q(lambda), with no replay or target network."""
