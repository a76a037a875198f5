from functools import partial

import numpy as np
import pytest

import playfield
from playfield.games.transforms.bonuses import pseudo_count
from playfield.games.transforms.colours import recolour
from tests import probes
from tests.helpers import HERE, PROBES, for_training, obs, quick_train, rewards, rows, step


def started(game, **settings):
    game = for_training(game, **settings)
    game.start()
    return game


def paying(*amounts):
    return partial(probes.Counter, len(amounts), rewards=amounts)


def test_lives_end_the_learners_episodes_and_the_game_is_scored_once():
    game = started(probes.ThreeLives, episodic_life=True, reward_clip="sign")
    steps = [step(game) for _ in range(6)]
    assert [now.terminated.item() for now in steps] == [False, True] * 3
    assert [obs(now).item() for now in steps] == [1, 2, 3, 4, 5, 0]
    assert [now.finished.totals.item() for now in steps if now.finished] == [30]


def test_an_episode_can_end_at_each_reward_while_the_game_goes_on():
    game = started(paying(0, -2, 0, 0), episode_per_reward=True)
    steps = [step(game) for _ in range(3)]
    assert [(now.terminated.item(), obs(now).item()) for now in steps] == [
        (False, 1),
        (True, 2),
        (False, 3),
    ]


def test_a_cut_by_frames_is_a_truncation_while_the_game_goes_on():
    game = started(partial(probes.Counter, 99), episode_frames=4, frame_skip=2)
    steps = [step(game) for _ in range(4)]
    assert [now.truncated.item() for now in steps] == [False, True, False, True]
    assert not any(now.terminated.item() or now.finished for now in steps)
    assert obs(steps[-1]).item() == 8


def test_staggered_copies_are_cut_once_each_and_only_whole_games_are_scored():
    game = started(partial(probes.Counter, 8), copies=4, stagger=8)
    steps = [game.step(np.zeros((4, 1, 1), np.int64), game.everyone) for _ in range(23)]
    starts = [[t for t, now in enumerate(steps, 1) if now.fresh[copy]] for copy in range(4)]
    assert starts == [[8, 16], [2, 10, 18], [4, 12, 20], [6, 14, 22]]
    assert (steps[1].truncated[1].item(), steps[1].terminated[1].item()) == (True, False)
    assert [now.finished.length.item() for now in steps if now.finished] == [8] * 8


def test_sign_and_clamp_differ_for_fractions_and_apply_to_the_sum_of_a_skip():
    assert rewards(started(paying(0.5, -7), reward_clip="sign"), [0, 0]) == [1, -1]
    assert rewards(started(paying(0.5, -7), reward_clip="clamp"), [0, 0]) == [0.5, -1]
    assert rewards(started(paying(5, 5), reward_clip="sign", frame_skip=2), [0]) == [1]


def test_the_scale_is_applied_except_to_the_games_named():
    assert rewards(started("cartpole", reward_scale=0.01), [0]) == [0.01]
    assert rewards(started("cartpole", reward_scale=0.01, unscaled="pong,cartpole"), [0]) == [1]


def test_death_costs_one_but_not_in_the_score():
    game = started(probes.ThreeLives, death_penalty=True)
    assert rewards(game, [0] * 5) == [10, -1, 10, -1, 10]
    assert step(game).finished.totals.item() == 30


def test_backtracking_is_free_is_cleared_at_a_reset_and_comes_before_clipping():
    game = started(paying(3, -2, 1, 4, -9), allow_backtracking=True)
    assert rewards(game, [0] * 6) == [3, 0, 0, 3, 0, 3]
    game = started(paying(1, -5, 1, 1), allow_backtracking=True, reward_clip="sign")
    assert rewards(game, [0] * 4) == [1, 0, 0, 0]


def test_the_position_bonus_uses_raw_positions_and_outlives_games():
    game = started(paying(-1, 2, 1), position_bonus=1, reward_scale=1e-9)
    assert rewards(game, [0] * 3) == pytest.approx([10, 10, 10])
    assert rewards(game, [0] * 2) == pytest.approx([1.01**-0.5] * 2)
    finished = step(game).finished
    assert finished.totals.item() == 2
    assert finished.metrics["position_bonus"].item() == pytest.approx(3 * 1.01**-0.5)


def test_a_negative_position_shares_no_bin_with_a_far_one():
    assert rewards(
        started(paying(-1, 10**6), position_bonus=1, reward_scale=1e-9), [0, 0]
    ) == pytest.approx([10, 10], abs=0.01)


def test_a_pseudo_count_of_one_pixel_is_its_count():
    seen, frames = np.array([[3], [0], [0], [5]]), np.array([10, 10, 0, 5])
    assert pseudo_count(seen, frames) == pytest.approx([3, 0, 0, np.inf])


def test_the_pixel_bonus_falls_although_the_product_of_frequencies_underflows():
    class Noise(probes.Flicker):
        images = np.random.default_rng(0).integers(256, size=(3, 16, 20, 3), dtype=np.uint8)

        def observe(self):
            return self.images[self.t % 3]

    paid = rewards(started(partial(Noise, -1, rewards=(0,)), pixel_bonus=1), [0] * 3000)
    assert paid[0] == pytest.approx(10)
    assert max(paid[-3:]) < 0.9 * paid[0]


def test_colours_are_drawn_once_a_game_and_include_the_first_frame():
    game = for_training(probes.Flicker, colour_jitter=True)
    steps = [game.start(), *(step(game) for _ in range(4))]
    colours = [tuple(obs(now)[:, 15, 0]) for now in steps]
    assert colours[0] == colours[1] == colours[2] != (200, 40, 90)
    assert colours[3] == colours[4] != colours[0]


def test_recolouring_scales_brightness_and_turns_hue():
    red = np.full((4, 4, 3), (100, 0, 0), np.uint8)
    assert recolour(red, np.array([1, 0.5, 0.5, 0]))[0, 0] == pytest.approx([130, 0, 0], abs=1)
    assert recolour(red, np.array([0.5, 0.5, 0.5, 1]))[0, 0].argmax() == 1


def test_shaping_sees_before_and_after():
    assert rewards(started(probes.Counter, shaping=f"{PROBES}:shaping"), [0] * 4) == [101] * 4


def test_no_aid_reaches_a_reported_score():
    wrappers = {
        "shaping": f"{PROBES}:shaping",
        "episodic_life": True,
        "reward_scale": 0.1,
        "position_bonus": 1,
    }
    run = quick_train(probes.ThreeLives, game_settings=wrappers, eval_every=128)
    assert {(row["score"], row["length"]) for row in rows(run.path / "episodes.csv")} == {
        ("30.0", "6")
    }
    assert {row["eval_mean"] for row in rows(run.path / "metrics.csv")} == {"", "30"}
    assert (
        playfield.evaluate(run.path, probes.ThreeLives, game_settings=HERE).mean == run.score == 30
    )


def test_objectives_are_summed_for_learning_and_kept_apart_in_scores():
    assert (
        "weights = [\n    1.0,\n    1.0,"
        in (quick_train(probes.TwoObjectives).path / "config.toml").read_text()
    )
    assert rewards(started(probes.TwoObjectives, weights="1,10"), [0]) == [-8]
    run = quick_train(probes.TwoObjectives, game_settings={"weights": "1,10"})
    assert rows(run.path / "episodes.csv")[0]["score_time"] == "-3.0"
    result = playfield.evaluate(run.path, probes.TwoObjectives, game_settings=HERE)
    assert result.objectives == {"gold": 6, "time": -3}
