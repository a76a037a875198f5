"""Atari 2600 games, on ale-py or on our own core."""
