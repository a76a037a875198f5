import functools

import numpy as np
import pytest

import playfield
from playfield.algos.self_play.league import League
from tests.helpers import assert_same_runs, rows

LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]


def losses(run, seat):
    """Over every sequence of replies in tic-tac-toe. A benchmark uses this too."""
    agent = playfield.load(run)

    @functools.cache
    def from_here(board, turn):
        if any(board[a] == board[b] == board[c] != 0 for a, b, c in LINES):
            return int(turn == seat)
        moves = [cell for cell in range(9) if not board[cell]]
        if moves and turn == seat:
            agent.reset(seat=seat)
            moves = [agent.act(np.eye(3, dtype=np.int8)[list(board)].ravel(), np.array(board) == 0)]
        return sum(from_here((*board[:m], turn + 1, *board[m + 1 :]), 1 - turn) for m in moves)

    return from_here((0,) * 9, 0)


@pytest.mark.slow
def test_a_table_learns_never_to_lose_at_tictactoe():
    run = playfield.train("tictactoe", "qtable", steps=1e6, seed=0).path
    assert [losses(run, seat) for seat in (0, 1)] == [0, 0]


def test_self_play_beats_random_from_each_seat_and_its_rating_rises():
    run = playfield.train("tictactoe", "ppo", steps=150_000, seed=0).path
    scores = np.array(playfield.evaluate(run, episodes=400).scores)
    assert scores[::2].mean() > 0.8
    assert scores[1::2].mean() > 0.4
    ratings = [float(row["rating"]) for row in rows(run / "metrics.csv")]
    assert np.mean(ratings[len(ratings) // 2 :]) > 20  # one row's is off by about as much


@pytest.mark.parametrize(
    ("game", "algo", "settings", "algo_settings"),
    [
        ("connect-four", "ppo", {}, {"hidden": "16"}),
        ("hungry-geese", "ppo", {}, {"memory": "lstm", "hidden": "16"}),
        ("tictactoe", "dqn", {"per_seat": True}, {"learn_after": 100, "hidden": "16"}),
        ("battle-royale", "qtable", {}, {}),
        ("racing", "pqn", {}, {}),
    ],
)
def test_self_play_resumes_exactly_with_its_pool(game, algo, settings, algo_settings, warnings):
    def train(out, **options):
        game_settings = {"copies": 8, "snapshot_every": 300, "pool": 3, **settings}
        options |= {"game_settings": game_settings, "algo_settings": algo_settings}
        return playfield.train(game, algo, steps=3000, seed=0, out=out, **options).path

    broken = train("broken", callback=lambda now: now.steps < 1700)
    assert playfield.resume(broken).status == "finished"
    assert_same_runs(broken, train("whole"))
    assert rows(broken / "metrics.csv")[-1]["pool"] == "3"
    assert len(list(broken.rglob("self-*"))) <= 6
    assert not warnings()


def test_past_selves_are_drawn_by_who_still_beats_the_learner():
    league, rng = League(3), np.random.default_rng(0)
    for steps in range(3):
        league.admit(steps, {})
    for steps, points in enumerate((990, 200, 800)):
        league.record(league.members[steps], points, 1000)
    drawn = np.bincount([league.draw(rng).steps for _ in range(500)], minlength=3)
    assert drawn[1] > 5 * drawn[2] > 5 * drawn[0]
    league.admit(3, {})
    assert list(league.members) == [1, 2, 3]


def test_a_loaded_agent_in_the_second_seat_never_chooses_a_full_column():
    run = playfield.train("connect-four", steps=1, seed=0, game_settings={"copies": 4}).path
    agent, env = playfield.load(run), playfield.make_pettingzoo("connect-four")
    for column in range(7):
        env.reset()
        for move in [column] * 6 + [(column + 1) % 7]:
            env.step(move)
        seen = env.last()[0]
        assert seen["observation"].sum(axis=(1, 2)).tolist() == [3, 4]  # its own pieces first
        assert agent.act(seen) != column
