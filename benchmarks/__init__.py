"""Speed and scores, beside Stable-Baselines3. Run each module with nothing else running."""
