"""PettingZoo games, turn-based and parallel, as Games, and ours as PettingZoo's."""
