from functools import partial

import gymnasium
import pytest

import playfield
from playfield.core import limits
from playfield.core.errors import BadInputError, CannotRestoreError
from tests import probes
from tests.helpers import for_training, obs, quick_train, reset, rows, ruled, step


def transitions(game, count):
    """(observation, reward, terminated, next observation) of copy 0, as a learner keeps them."""
    before, found = obs(game.start()).item(), []
    while len(found) < count:
        now = step(game)
        reached = (now.final_obs if now.ended[0] else now.obs)["obs"][0].item()
        if now.moved[0]:
            found.append((before, now.reward[0].item(), now.terminated[0].item(), reached))
        before = obs(now).item()
    return found


def test_the_observation_after_a_cut_is_the_real_one():
    game = for_training(partial(probes.Counter, cut=True))
    assert transitions(game, 4) == [
        (0, 1, False, 1),
        (1, 1, False, 2),
        (2, 1, False, 3),
        (0, 1, False, 1),
    ]


@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
@pytest.mark.parametrize("vector", [probes.counters, probes.wrapped_counters])
def test_every_autoreset_mode_gives_the_same_transitions_and_scores(vector, mode):
    expected = [(0, 1, False, 1), (1, 1, False, 2), (2, 1, True, 3)] * 3
    assert transitions(for_training(partial(vector, mode), 2), 9) == expected
    assert (
        playfield.evaluate(
            "random", partial(vector, mode), episodes=5, game_settings={"workers": 0}
        ).scores
        == [3] * 5
    )


@pytest.mark.parametrize("aid", ["stagger", "short_life"])
def test_aids_that_cut_games_are_refused_only_where_one_copy_cannot_restart(aid):
    with pytest.raises(BadInputError, match=f"restart one copy.*--game.{aid.replace('_', '-')}"):
        for_training(partial(probes.wrapped_counters, "NextStep"), 2, **{aid: 2})
    game = for_training(partial(probes.counters, "NextStep"), 2, **{aid: 2})
    game.start()
    assert any(step(game).truncated.any() for _ in range(2))


def test_a_simulator_that_restarts_copies_one_at_a_time_logs_whole_games():
    def uneven():
        games = [partial(probes.Counter, length) for length in (3, 5)]
        return gymnasium.vector.VectorWrapper(gymnasium.vector.SyncVectorEnv(games))

    played = rows(quick_train(uneven).path / "episodes.csv")
    assert {(row["copy"], row["score"], row["length"]) for row in played} == {
        ("0", "3.0", "3"),
        ("1", "5.0", "5"),
    }
    assert playfield.evaluate("random", uneven, episodes=4).scores == [3, 5, 3, 5]


def test_an_old_style_time_limit_is_a_truncation():
    game = ruled(probes.OldStyle)
    reset(game)
    last = [step(game) for _ in range(12)][-1]
    assert (last.terminated.item(), last.truncated.item()) == (False, True)


def test_max_steps_can_lengthen_a_games_own_limit():
    for settings, length in [({}, 200), ({"max_steps": 250}, 250), ({"frame_skip": 4}, 50)]:
        result = playfield.evaluate("random", "MountainCar-v0", episodes=1, game_settings=settings)
        assert (result.lengths, result.truncated) == ([length], 1)


def test_a_game_that_never_ends_keeps_a_bounded_action_log(monkeypatch):
    monkeypatch.setattr(limits, "REPLAYED_ACTIONS", 10)
    game = ruled(partial(probes.Counter, -1))
    reset(game)
    for _ in range(100):
        step(game)
    state = game.state()
    assert len(state["inner"]["inner"]["actions"][0]) == 11
    with pytest.raises(CannotRestoreError, match="too long to replay"):
        game.restore(state)


def test_a_game_that_the_program_registered_reaches_the_workers(monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec("Mine-v0", probes.Counter, kwargs={"length": 5})
    monkeypatch.setitem(gymnasium.registry, "Mine-v0", spec)
    assert playfield.evaluate("random", "Mine-v0", episodes=1).scores == [5]


def test_an_id_with_a_module_is_imported_from_the_current_folder(tmp_path):
    (tmp_path / "my_games.py").write_text(
        "import gymnasium\ngymnasium.register('Mine-v0', 'tests.probes:Counter')"
    )
    assert playfield.evaluate("random", "my_games:Mine-v0", episodes=1).scores == [3]


def test_a_game_file_with_a_bom_and_crlf_finds_its_neighbours(tmp_path):
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder/neighbour.py").write_text("LENGTH = 4")
    text = "from neighbour import LENGTH\r\nfrom tests.probes import Counter\r\n"
    text += "Game = lambda: Counter(LENGTH)\r\n"
    (tmp_path / "folder/Game.PY").write_bytes(text.encode("utf-8-sig"))
    assert playfield.evaluate("random", "folder/Game.PY:Game", episodes=1).scores == [4]
