"""Modular Q-learning of several objectives, with decision values (Tajmajer 2017)."""
