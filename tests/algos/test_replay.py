from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import playfield
from playfield.algos.common.env_runner import EnvRunner, final_observation
from playfield.algos.common.replay.batch import Batch
from playfield.algos.common.replay.buffer import ReplayBuffer, TransitionSpec
from playfield.algos.common.replay.sum_tree import find_leaf, new_tree, set_leaves
from playfield.core.spaces import ROOT
from playfield.games.settings import ViewSettings
from playfield.games.transforms.view import View
from tests import probes
from tests.algos.test_values import train
from tests.helpers import assert_same_runs, for_training, ruled


def layout_of(game, **view):
    with ruled(game) as plain:
        view = View(ViewSettings(**view), plain.spec)
    return TransitionSpec(
        view=view,
        masked=False,
        action=np.zeros((), np.int32),
        objectives=1,
        memory_size=0,
        sequence=1,
    )


def filled(game, steps, capacity=1000, copies=2, **view):
    """A memory whose actions number the moves, and what each move saw before and after."""
    replay, moves = ReplayBuffer(layout_of(game, **view), capacity, copies), []
    with for_training(game, copies, **view) as played:
        player = EnvRunner(played)
        replay.begin(player.obs, None, np.ones(copies, bool))
        for _ in range(steps):
            before, step = player.obs[ROOT], player.step(np.zeros((copies, 1), int))
            replay.add(len(moves) + np.arange(copies), step, np.zeros((copies, 0)))
            moves += zip(before, final_observation(step)[0][ROOT], strict=True)
    return replay, moves


def draw(replay, size=200, steps=1):
    return replay.sample(size, steps, 0.5, np.random.default_rng(0))


def transitions(sample):
    columns = sample.obs.obs[ROOT], sample.reward, sample.next_obs.obs[ROOT], sample.discount
    return set(map(tuple, np.column_stack(columns).tolist()))


@given(st.integers(1, 7), st.integers(1, 4), st.booleans(), st.integers(20, 80), st.integers(1, 60))
def test_stacks_are_rebuilt_just_as_they_were_seen(length, frames, history, capacity, steps):
    view = {"history" if history else "stack": frames}
    replay, moves = filled(lambda: probes.Flicker(length), steps, capacity, **view)
    sample = draw(replay)
    assert sample.action.min() >= len(moves) - 1.2 * capacity
    for i, number in enumerate(sample.action):
        assert np.array_equal(sample.obs.obs[ROOT][i], moves[number][0])
        assert np.array_equal(sample.next_obs.obs[ROOT][i], moves[number][1])


@pytest.mark.parametrize(("cut", "last"), [(True, 0.5), (False, 0)])
def test_the_last_move_leads_to_the_last_observation(cut, last):
    replay, _ = filled(lambda: probes.Counter(cut=cut), 9)
    assert transitions(draw(replay)) == {(0, 1, 1, 0.5), (1, 1, 2, 0.5), (2, 1, 3, last)}


def test_n_steps_stop_at_the_end_of_a_game():
    replay, _ = filled(lambda: probes.Counter(cut=True), 9)
    assert transitions(draw(replay, steps=2)) == {
        (0, 1.5, 2, 0.25),
        (1, 1.5, 3, 0.25),
        (2, 1, 3, 0.5),
    }


@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
@pytest.mark.parametrize("make", [probes.counters, probes.wrapped_counters])
def test_every_autoreset_mode_stores_the_same_transitions(make, mode):
    replay, _ = filled(lambda: make(mode), 12)
    assert transitions(draw(replay)) == {(0, 1, 1, 0.5), (1, 1, 2, 0.5), (2, 1, 3, 0)}


def test_moves_are_drawn_in_proportion_to_their_priority():
    replay, _ = filled(probes.Counter, 2, copies=1)
    replay.prioritise(np.array([1, 2]), np.array([1.0, 3.0]))
    assert np.bincount(draw(replay).action).tolist() == [50, 150]


@given(st.lists(st.sampled_from([0, 1e-9, 0.1, 7]), min_size=1).filter(any), st.floats(0, 1))
def test_an_empty_leaf_is_never_found(values, share):
    set_leaves(tree := new_tree(len(values)), np.arange(len(values)), np.array(values, float))
    assert values[find_leaf(tree, share)] > 0


def test_a_million_atari_transitions_fit_in_seven_and_a_half_gigabytes():
    assert layout_of("pong", grey=True, width=84, height=84, stack=4).bytes_for(10**6) < 7.5e9


def test_disk_use_levels_off_and_a_full_block_is_written_once(tmp_path):
    sizes, written = [], {}

    def measure(_):
        files = list(tmp_path.glob("run/checkpoints/**/*.safetensors"))
        sizes.append(sum(path.stat().st_size for path in files))
        for path in tmp_path.glob("run/checkpoints/chunks/*"):
            assert written.setdefault(path, path.stat().st_mtime_ns) == path.stat().st_mtime_ns

    playfield.train(
        "ice-lake",
        "dqn",
        steps=10_000,
        out="run",
        checkpoint_seconds=0,
        callback=measure,
        game_settings={"observation": "pixels"},
        algo_settings={"buffer": 1000, "learn_after": 10**6, "hidden": [4]},
    )
    assert len(written) > 70
    assert max(sizes) < 1.1 * max(sizes[: len(sizes) // 3])


@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: path.write_text("?")])
def test_a_damaged_block_sends_a_resume_to_the_checkpoint_before(damage, warnings):
    whole = train("cartpole", "dqn", 2000, "whole", buffer=500)
    broken = train(
        "cartpole", "dqn", 2000, "broken", callback=lambda now: now.steps < 1000, buffer=500
    )
    damage(max(broken.glob("checkpoints/chunks/*")))
    playfield.resume(broken)
    assert "replay-" in warnings()
    assert_same_runs(whole, broken)


def test_actions_may_be_rows_of_floats():
    spec = replace(layout_of(probes.Counter), action=np.zeros(2, np.float32))
    replay = ReplayBuffer(spec, 100, 1)
    with for_training(probes.Counter, 1) as game:
        replay.begin((runner := EnvRunner(game)).obs, None, np.ones(1, bool))
        replay.add(np.array([[0.25, -1]]), runner.step(np.zeros((1, 1), int)), np.zeros((1, 0)))
    assert Batch.of(draw(replay, 1), torch.device("cpu")).action.tolist() == [[0.25, -1]]
