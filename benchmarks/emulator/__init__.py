"""Holds Playfield's Atari core to ale-py, and times both."""
