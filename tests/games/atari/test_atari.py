import shutil
from functools import partial

import numpy as np
import pytest
from ale_py import Action, ALEInterface

import playfield
from playfield.core.errors import BadInputError
from playfield.games import build
from playfield.games.atari import cartridge, roms
from tests import helpers
from tests.helpers import obs, quick_train, reset, rows, same_steps, step

FIRE = 1
# test_native.py holds our own core to what is tested here.
ruled, for_training = (
    partial(make, emulator="ale") for make in (helpers.ruled, helpers.for_training)
)


def bare(game):
    ale = ALEInterface()
    ale.setFloat("repeat_action_probability", 0)
    ale.loadROM(roms.path_of(game))
    ale.reset_game()
    return ale


@pytest.fixture
def presses(monkeypatch):
    """Every action that reaches an emulator."""
    played = []

    class Spy(ALEInterface):
        def act(self, action):
            played.append(action)
            return super().act(action)

    monkeypatch.setattr(cartridge, "ALEInterface", Spy)
    return played


@pytest.mark.parametrize("name", ["space_invaders", "air_raid"])
def test_a_step_is_four_frames_and_shows_the_brighter_of_the_last_two(name):
    game, ale = ruled(name, noops=0), bare(name)
    assert np.array_equal(obs(reset(game)), ale.getScreenRGB())
    for action in np.random.default_rng(0).integers(6, size=150):
        frames = [
            (ale.act(ale.getMinimalActionSet()[action]), ale.getScreenRGB()) for _ in range(4)
        ]
        now = step(game, action)
        assert np.array_equal(obs(now), np.maximum(frames[2][1], frames[3][1]))
        assert now.reward.item() == sum(reward for reward, _ in frames)


@pytest.mark.parametrize(
    "view",
    [
        {"grey": True, "width": 42, "height": 42, "stack": 4},
        {"width": 50, "height": 30},
        {"observation": "grey", "width": 84, "height": 110, "crop": "21,104"},
    ],
)
def test_the_fused_path_gives_the_same_input_as_the_view(view, monkeypatch):
    settings = {"frame_skip": 4, "max_pool": True, **view}
    fused = for_training("seaquest", **settings)
    monkeypatch.setattr(build, "early_resize", lambda *_: None)
    plain = for_training("seaquest", **settings)
    assert same_steps(fused.start(), plain.start())
    assert all(same_steps(step(fused, i % 18), step(plain, i % 18)) for i in range(60))


def test_shrinking_only_changed_rows_stays_exact_over_restarts_levels_and_a_restore(monkeypatch):
    settings = {"levels": ("pong", "breakout"), "copies": 2, "full_actions": True, "max_steps": 9}
    settings |= {"frame_skip": 4, "max_pool": True, "width": 47, "height": 47}
    fused = for_training("pong", **settings)
    monkeypatch.setattr(build, "early_resize", lambda *_: None)
    plain = for_training("pong", **settings)
    assert same_steps(fused.start(), plain.start())
    saved = [(game, game.state()) for game in (fused, plain)]
    for _ in range(2):
        assert all(same_steps(step(fused, i % 18), step(plain, i % 18)) for i in range(50))
        for game, state in saved:
            game.restore(state)


def test_observation_kinds():
    ale = bare("pong")
    ale.act(0)
    for kind, expected in [("ram", ale.getRAM()), ("palette", ale.getScreen())]:
        game = ruled("pong", observation=kind, noops=0, frame_skip=1)
        reset(game)
        first = obs(step(game))
        step(game, 2)
        assert first.dtype == np.uint8
        assert np.array_equal(first, expected)
    game = ruled("pong", observation="grey", noops=0, frame_skip=1)
    reset(game)
    assert np.abs(obs(step(game)) - ale.getScreenGrayscale().astype(int)).max() <= 1


def test_no_op_starts_are_one_to_thirty_frames_not_steps(presses):
    game, counts = ruled("pong"), set()
    for seed in range(200):
        presses.clear()
        counts.add(frames := reset(game, seed).frames.item())
        assert len(presses) == 3 + frames  # the first three are undone
        assert set(presses) == {Action.NOOP}
    assert counts == set(range(1, 31))


def test_an_index_is_not_sent_as_an_action_code(presses):
    for settings, expected in [({}, Action.RIGHT), ({"full_actions": True}, Action.UP)]:
        game = ruled("breakout", **settings)
        reset(game)
        step(game, 2)
        assert presses[-4:] == [expected] * 4


def test_sticky_actions_repeat_a_quarter_of_the_frames(presses):
    game = ruled("pong", sticky=0.25, frame_skip=1, noops=0)
    reset(game)
    for _ in range(1000):
        step(game, 3 if presses[-1:] == [Action.RIGHT] else 2)
    assert np.mean(np.array(presses[1:]) == np.array(presses[:-1])) == pytest.approx(0.25, abs=0.04)


def test_a_restored_game_with_sticky_actions_replays_in_another_emulator():
    game, other = (ruled("breakout", 3, sticky=0.25, observation="ram") for _ in range(2))
    moves = np.random.default_rng(0).integers(4, size=(130, 3))
    reset(game)
    for move in moves[:30]:
        step(game, move)
    other.restore(game.state())
    assert all(same_steps(step(game, move), step(other, move)) for move in moves[30:])


def test_fire_is_pressed_at_the_start_and_after_each_lost_life_only_if_the_game_has_it(presses):
    game = ruled("breakout", fire_reset=True, max_steps=600)
    reset(game)
    assert next(now for now in iter(lambda: step(game), None) if now.finished).terminated.all()
    assert presses.count(Action.FIRE) == 5 * 4
    presses.clear()
    reset(ruled("freeway", fire_reset=True))
    assert set(presses) == {Action.NOOP}


def test_a_policy_that_never_fires_is_cut_off_at_the_frame_cap_and_does_not_die():
    game = ruled("breakout", max_frames=200, noops=0)
    reset(game)
    last = [step(game) for _ in range(50)][-1]
    assert (last.truncated.item(), last.terminated.item(), last.finished.length.item()) == (
        True,
        False,
        50,
    )


def test_a_lost_life_plays_no_no_ops_and_a_new_game_has_all_its_lives(presses):
    game = for_training("breakout", frame_skip=4, noops=30, episodic_life=True)
    game.start()
    presses.clear()
    lost = next(now for now in iter(lambda: step(game, FIRE), None) if now.terminated.item())
    assert (lost.extras["lives"].item(), lost.finished, lost.fresh.item()) == (4, None, False)
    assert Action.NOOP not in presses
    first = game.start()
    assert (first.extras["lives"].item(), first.extras["score"].item()) == (5, 0)


def test_a_step_can_be_cut_short_at_a_lost_life():
    game = ruled("breakout", cut_on_death=True, frame_skip=50, noops=0)
    reset(game)
    steps = [step(game, FIRE) for _ in range(6)]
    assert {now.extras["life_lost"].item() for now in steps} == {True, False}
    assert all((now.frames.item() < 50) == now.extras["life_lost"].item() for now in steps)


def test_a_game_that_ends_in_its_no_ops_is_reset_and_scored_once(monkeypatch):
    class Brief(ALEInterface):
        def game_over(self):
            return self.getEpisodeFrameNumber() >= 10

    monkeypatch.setattr(cartridge, "ALEInterface", Brief)
    game = for_training("pong", noops=30, frame_skip=4, max_pool=True)
    for _ in range(10):
        assert game.start().finished is None
        first = next(now for now in iter(lambda: step(game), None) if now.finished)
        assert first.finished.length.item() in (1, 2, 3)


def test_modes_and_difficulties_change_the_game_and_wrong_ones_are_named():
    screens = []
    for settings in ({}, {"mode": 1}, {"difficulty": 1}):
        game = ruled("pong", noops=0, **settings)
        reset(game)
        screens.append([obs(step(game)).tobytes() for _ in range(40)][-1])
    assert len(set(screens)) == 3
    with pytest.raises(BadInputError, match=r"pong has no mode 7\. --game.mode takes 0, 1"):
        ruled("pong", mode=7)


def test_one_pong_rally_can_be_the_whole_game():
    result = playfield.evaluate(
        "random", "pong", episodes=3, cores=1, game_settings={"end_points": "-1,1"}
    )
    assert {abs(score) for score in result.scores} == {1}
    assert result.human_normalised is None


def test_a_rom_file_plays_like_its_name(tmp_path):
    shutil.copy(roms.path_of("pong"), tmp_path / "My Game.A26")
    assert same_steps(reset(ruled("My Game.A26")), reset(ruled("pong")))


@pytest.mark.slow
def test_several_games_are_the_levels_of_one_run():
    run = quick_train("atari", 512, levels=["pong", "Breakout"], game_settings={"max_steps": 10})
    assert {row["level"] for row in rows(run.path / "episodes.csv")} == {"pong", "breakout"}
    result = playfield.evaluate(run.path, episodes=2, cores=1)
    assert [(level.level, len(level.scores)) for level in result.levels] == [
        ("pong", 2),
        ("breakout", 2),
    ]
    assert (
        playfield.evaluate(run.path, episodes=1, levels=["boxing"], cores=1).levels[0].level
        == "boxing"
    )


@pytest.mark.parametrize(("resample", "distinct"), [("episode", 2), ("request", 1)])
def test_levels_are_drawn_at_every_restart_or_on_request(resample, distinct):
    game = for_training("atari", levels=["pong", "boxing"], max_steps=1, resample=resample)
    game.start()
    assert len({step(game).finished.level.item() for _ in range(20)}) == distinct
