import math

import numpy as np
import pytest
import torch
from PIL import Image

import playfield
from playfield.algos.level_generator.designer import Designer
from playfield.algos.level_generator.networks import generator_loss
from playfield.algos.level_generator.races import race
from playfield.algos.level_generator.settings import DesignSettings
from playfield.api.games import plain_game_config
from playfield.games.build import inspect_game
from playfield.games.builtin.racing.levels import zigzag
from playfield.games.names import look_up
from playfield.policies.scripted import scripted_policy
from tests.helpers import assert_same_runs, rows


@pytest.mark.parametrize(("probs", "loss"), [([0, 1 / 2, 1 / 2], 2), ([1 / 3] * 3, 3)])
def test_the_generators_loss_is_least_for_a_fair_and_valid_track(probs, loss):
    found = generator_loss(torch.tensor([probs] * 2).log(), torch.rand(2, 128), 0)
    assert float(found) == pytest.approx(math.log(loss))


def test_diversity_is_the_mean_difference_between_tracks():
    tracks, sure = torch.tensor([[0.0] * 128, [0.5] * 128]), torch.zeros(2, 3)
    assert float(generator_loss(sure, tracks, 2)) == pytest.approx(-1)


@pytest.mark.slow
def test_the_generator_learns_to_make_a_coin_fair():
    def prob(tracks):
        return 1 / (1 + np.exp(-10 * (abs(tracks).mean(axis=1) - 0.3)))

    designer, rng, rounds = (
        Designer(DesignSettings(predictor_steps=4, generator_steps=2, diversity=0), 0),
        np.random.default_rng(0),
        100,
    )
    assert abs(prob(designer.propose(64, rng)) - 0.5).mean() > 0.2
    for number in range(rounds):
        others = rng.uniform(-1, 1, (6, 128)) * rng.random((6, 1))
        tracks = np.vstack([designer.propose(32, rng), others])
        won = rng.binomial(12, prob(tracks)) / 12
        outcomes = np.column_stack([0 * won, won, 1 - won])
        designer.learn(tracks, outcomes, np.full(38, np.nan), number / rounds)
    assert abs(prob(designer.propose(64, rng)) - 0.5).mean() < 0.1


def test_races_are_judged_track_by_track():
    spec = inspect_game(game_config := plain_game_config(look_up("racing"), {})).spec
    tracks = np.stack([np.zeros(128), np.ones(128), zigzag()])
    verdicts, _, _ = race(game_config, spec, scripted_policy("careful", spec), tracks, 2, 0)
    assert verdicts.outcomes.tolist() == [[0, 0, 1], [1, 0, 0], [0, 0, 1]]
    assert verdicts.margin[0] < 0
    summary = verdicts.summary(tracks)
    assert (summary["imbalance"], summary["invalid"]) == (0.5, pytest.approx(1 / 3))


def test_one_run_trains_drivers_then_tracks_and_resumes_exactly_in_either_stage():
    def train(out, **options):
        settings = {
            "tracks": 2,
            "predictor_steps": 2,
            "generator_steps": 1,
            "races": 1,
            "driver_share": 0.6,
            "rollout": 16,
            "minibatch": 256,
        }
        options |= {"algo_settings": settings, "game_settings": {"copies": 32, "max_steps": 40}}
        return playfield.train(
            "racing", "level-generator", steps=12_000, seed=0, out=out, **options
        ).path

    whole, broken = train("whole"), train("broken", callback=lambda now: now.steps < 3000)
    assert (
        playfield.resume(broken, callback=lambda now: "invalid" not in now.metrics).status
        == "stopped"
    )
    assert playfield.resume(broken).status == "finished"
    assert_same_runs(broken, whole)
    assert (broken / "tracks.json").read_bytes() == (whole / "tracks.json").read_bytes()
    lengths = [int(row["segments"]) for row in rows(whole / "metrics.csv") if row["segments"]]
    assert (lengths[0], lengths[-1], sorted(lengths)) == (2, 128, lengths)
    assert np.array(Image.open(whole / "tracks.png")).std() > 10
    result = playfield.evaluate(
        whole, episodes=2, levels=[str(whole / "tracks.json")], opponents=[whole]
    )
    assert len(result.scores) == 2
