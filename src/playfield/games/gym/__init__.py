"""Gymnasium environments and their relatives, as batched games."""
