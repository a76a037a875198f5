"""Whatever chooses actions, and the agent file that stores it."""
