"""Tracks on which two different cars each win half the time. After Grzego/game-level-gan."""
