"""Just StopPlaying Retained Knowledge (Nichol et al. 2018): run right, and replay what worked."""
