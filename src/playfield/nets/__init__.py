"""Networks, built from a game's spaces. `settings` imports without torch."""
