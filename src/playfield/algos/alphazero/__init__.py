"""AlphaZero, with Gumbel search."""
