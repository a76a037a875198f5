import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers import obs, reset, ruled, step

seeds = st.integers(0, 2**32)


@given(seeds, st.lists(st.integers(0, 1), min_size=60, max_size=60))
def test_cartpole_agrees_with_gymnasium_to_the_last_observation(seed, actions):
    game, env = ruled("cartpole"), gymnasium.make("CartPole-v1").unwrapped
    env.reset()
    assert np.abs(obs(reset(game, seed))).max() <= 0.05
    env.state = game.state()["inner"]["inner"]["motion"][0]
    for action in actions:
        now, (expected, reward, terminated, *_) = step(game, action), env.step(action)
        np.testing.assert_allclose(obs(now), expected, atol=1e-6)
        assert (now.reward.item(), now.terminated.item()) == (reward, terminated)
        if terminated:
            break


@given(seeds)
def test_billiards_keeps_its_energy_and_its_balls_in_the_box(seed):
    game, rng = ruled("billiards", 8), np.random.default_rng(seed)
    start = reset(game, seed).obs["obs"][:, 0]
    np.testing.assert_allclose(np.square(start[..., 2:]).sum(axis=(1, 2)), 0.25, rtol=1e-5)
    hits = 0
    for _ in range(25):
        actions = rng.integers(9, size=8)
        for _ in range(4):
            now = step(game, actions)
            balls, hits = now.obs["obs"][:, 0], hits - now.reward[:, 0, 0]
            assert ((balls[..., :2] >= 1) & (balls[..., :2] <= 9)).all()
    energy = [np.square(state[:, 1:, 2:]).sum(axis=(1, 2)) for state in (start, balls)]
    np.testing.assert_allclose(*energy, rtol=1e-4)
    assert now.truncated.all()
    assert now.finished.metrics["collisions"].tolist() == hits.tolist()


def test_billiards_pixels_show_each_ball_in_its_own_colour():
    state, image = (
        obs(reset(ruled("billiards", observation=kind))) for kind in ("state", "pixels")
    )
    centres = (np.arange(32) + 0.5) * 10 / 32
    for ball, (x, y, _, _) in enumerate(state):
        distance = (centres - x) ** 2 + (centres[:, None] - y) ** 2
        assert np.abs(image[..., ball] - 255 * np.exp(-(distance**4))).max() < 0.51


def test_ice_lake_straight_across():
    game = ruled("ice-lake", 4000)
    reset(game)
    going, fell_at = np.ones(4000, bool), set()
    for t in range(1, 26):
        now = step(game, 1, going)
        if now.finished and now.finished.metrics["fell"].any():
            fell_at.add(t)
        going &= ~now.ended
    assert not going.any()
    np.testing.assert_allclose(now.finished.totals, 66.67, atol=0.01)
    assert len(fell_at) == 13
    assert 1 - len(now.finished.copy) / 4000 == pytest.approx(0.231, abs=0.02)


def test_ice_lake_pixels():
    image = obs(reset(ruled("ice-lake", observation="pixels")))
    white, player, ice, goal = (image[y, x] for x, y in [(40, 10), (5, 79), (42, 70), (80, 80)])
    assert (white.min(), player.max(), ice.argmax(), goal.argmax()) == (255, 0, 2, 1)
