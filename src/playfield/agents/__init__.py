"""Policies, the networks behind them, and agent files."""
