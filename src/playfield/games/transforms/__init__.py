"""Games around games: rules, training aids and the agent's view."""
