"""The contracts that games, policies and learners meet in, and the plumbing they share."""
