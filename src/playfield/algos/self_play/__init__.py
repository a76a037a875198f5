"""Self-play: any learner against itself, and against a pool of its past selves."""
