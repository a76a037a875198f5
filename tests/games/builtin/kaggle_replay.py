"""Replays a game from Kaggle's engine in our kernel. The tests and a benchmark share it."""

import numpy as np

from playfield.games.builtin.geese import rules

ONE = np.ones(1, bool)


def laid_out(geese, food=()):
    state = rules.allocate(1)
    rules.reset(state, ONE)
    for seat, goose in enumerate(geese):
        state.body[0, seat, : len(goose)], state.length[0, seat] = goose, len(goose)
    state.food[0] = np.isin(np.arange(rules.CELLS), food)
    return state


def move(state, letters):
    """`letters` has N, E, S or W for each goose. Returns the geese, and who is out."""
    actions, out = np.array([["NESW".index(letter) for letter in letters]]), np.zeros((1, 4), bool)
    rules.step(state, actions, ONE, np.zeros((1, 4)), out)
    geese = [
        body[:length].tolist()
        for body, length in zip(*(state.body[0], state.length[0]), strict=True)
    ]
    return geese, out[0].tolist()


def assert_agrees(game):
    """`game` is a list of [letters, geese, food, scores, who is out], from the start."""
    state, food = laid_out(*game[0][1:3]), game[0][2]
    for number, (letters, geese, next_food, scores, done) in enumerate(game[1:], 1):
        state.food[0] = np.isin(np.arange(rules.CELLS), food)
        ours, out = move(state, letters)
        assert (ours, state.score[0].tolist()) == (geese, scores)
        assert done == (out if number < rules.MOVES else [True] * 4)
        # New food is drawn at random, but what was not eaten must stay.
        assert set(food) & set(next_food) <= set(np.flatnonzero(state.food[0]))
        assert state.food[0].sum() == len(next_food)
        food = next_food
