import numpy as np
import pytest

import playfield
from playfield import PlayfieldError
from playfield.algos.registry import ALGOS
from playfield.games import names
from playfield.policies.user import registered
from tests.helpers import HERE, REPOSITORY, assert_same_runs, example, rows

WALK = f"{REPOSITORY}/examples/batched_game.py:Walk"

pytestmark = pytest.mark.usefixtures("_forgetting_what_was_registered")


class FirstLegal(playfield.Policy):
    def __init__(self, state=None):
        pass

    def start(self, rows):
        return {"turns": np.zeros(rows)}

    def act(self, sight, memory):
        turns = memory["turns"] + sight.playing
        return playfield.Decision(sight.legal.argmax(axis=1), {"turns": turns})

    def state(self):
        return {}


class Idler(playfield.Learner):
    def __init__(self, player, settings, seed):
        self.player = player

    def advance(self, done):
        self.player.step(self.player.legal.argmax(axis=1))
        return self.player.report({})

    def policy(self):
        return FirstLegal()

    def state(self):
        return {}

    def restore(self, state):
        pass


def test_make_gives_copies_that_can_be_held_still_and_put_back():
    with playfield.make("cartpole", 3) as game:
        first, state = game.reset(), game.state()
        moved = game.step([1, 1, 0], [True, False, True])
        assert (moved.obs["obs"] != first.obs["obs"]).any(axis=(1, 2)).tolist() == [1, 0, 1]
        game.restore(state)
        assert np.array_equal(game.step([1, 1, 0], [1, 0, 1]).obs["obs"], moved.obs["obs"])
        assert game.render(2).shape[2] == 3


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda game: game.step([[1, 0], [1, 0], [1, 0]], [True, False]), "shape"),
        (lambda game: game.step(0.5, [True, False]), "int64"),
        (lambda game: game.step(9, [True, False]), "outside"),
        (lambda game: game.step(4, [True, False]), "not legal"),
        (lambda game: game.step(0), "Copy 1 has no game"),
        (lambda game: game.reset(levels=1), "index"),
        (lambda game: game.reset(seeds=-1), "seeds"),
        (lambda game: game.render(2), "no copy 2"),
    ],
)
def test_a_made_game_refuses_what_would_corrupt_it(call, cause):
    with playfield.make("tictactoe", 2) as game:
        game.reset([True, False])
        game.step(4, [True, False])
        with pytest.raises(PlayfieldError, match=cause):
            call(game)


@pytest.mark.slow
def test_the_example_game_is_registered_and_learned(capsys):
    example("batched_game.py", "__main__")
    assert float(capsys.readouterr().out) == 1
    assert "walk" in playfield.names("games")
    names._REGISTERED.clear()
    with pytest.raises(PlayfieldError, match="no game 'walk'"):
        playfield.evaluate("runs/walk-qtable-001")


def test_a_batched_game_resumes_exactly_with_other_workers():
    options = {"steps": 4000, "seed": 0, "game_settings": HERE}
    playfield.train(WALK, "qtable", out="whole", **options)
    playfield.train(WALK, "qtable", out="broken", callback=lambda now: now.steps < 1000, **options)
    playfield.resume("broken", trust_code=True, game_settings={"workers": 2})
    assert_same_runs("whole", "broken")


@pytest.mark.parametrize(
    ("method", "result", "cause"),
    [("look", (0, 0), "Return a Step"), ("state", {"place": 3}, "a row for each copy")],
)
def test_a_faulty_batched_game_is_told_what_to_fix(method, result, cause):
    faulty = type("Faulty", (example("batched_game.py")["Walk"],), {method: lambda _: result})
    with pytest.raises(PlayfieldError, match=cause):
        playfield.train(faulty, "qtable", steps=100, game_settings=HERE)


def test_a_policy_plays_in_place_of_an_agent():
    result = playfield.match("tictactoe", [FirstLegal(), "perfect"], games=4)
    assert [(a.agent, a.losses) for a in result.agents] == [("FirstLegal", 4), ("perfect", 0)]


def test_the_example_learner_learns_resumes_and_needs_registering_to_load(capsys):
    example("own_learner.py", "__main__")
    assert float(capsys.readouterr().out) > 475
    options = {"steps": 3000, "seed": 0, "algo_settings": {"trial": "20"}}
    playfield.train("cartpole", "climb", out="whole", **options)
    playfield.train("cartpole", "climb", out="broken", callback=lambda _: False, **options)
    playfield.resume("broken")
    assert_same_runs("whole", "broken")
    assert float(rows("whole/metrics.csv")[-1]["failures"]) >= 0
    assert playfield.evaluate("whole", epsilon=1).mean < 50
    del registered.MAKERS["climb"], ALGOS["climb"]
    with pytest.raises(PlayfieldError, match="register_algo"):
        playfield.load("whole")


def test_a_registered_learner_gets_self_play():
    playfield.register_algo("idle", Idler, FirstLegal)
    run = playfield.train("tictactoe", "idle", steps=500, seed=0)
    assert playfield.evaluate(run.path, opponents=["perfect"], episodes=4).metrics["wins"] == 0


@pytest.mark.parametrize(
    ("register", "arguments", "cause"),
    [
        ("register_game", ("Space-Invaders", Idler), "already"),
        ("register_game", ("my.py:Game", Idler), "cannot name"),
        ("register_game", ("mine", 3), "class or function"),
        ("register_algo", ("ppo", Idler, FirstLegal), "already"),
        ("register_algo", ("mine", FirstLegal, FirstLegal), "subclass"),
        ("register_algo", ("mine", Idler, FirstLegal, {"sizes": [1]}), "cannot be a setting"),
    ],
)
def test_a_bad_registration_is_refused(register, arguments, cause):
    with pytest.raises(PlayfieldError, match=cause):
        getattr(playfield, register)(*arguments)
