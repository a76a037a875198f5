"""Neuroevolution. Workers are sent seeds, and send back returns."""
