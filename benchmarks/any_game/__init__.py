"""Games with no preset, trained with no flags, beside Stable-Baselines3's default PPO."""
