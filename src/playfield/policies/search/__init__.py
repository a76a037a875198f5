"""Agents that look ahead by Monte Carlo tree search."""
