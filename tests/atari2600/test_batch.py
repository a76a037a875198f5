from pathlib import Path

import numpy as np
import pytest

from benchmarks.emulator import reference
from benchmarks.emulator.reference import variant_of
from playfield.atari2600 import ROW_BYTES, Batch
from playfield.atari2600.memory import LAYOUT, history, tally
from playfield.core.errors import BadInputError
from playfield.games.transforms.images import resample, taps


class OnAle:
    """One copy of a batch, as plainly as it can be said."""

    def __init__(self, name, frame_skip=1, max_pool=False, cut_on_death=False, fire_reset=False):
        self.ale = ale = reference.start(variant_of(name))
        self.first, self.restart = self.screens(), reference.restarter(ale)
        self.actions, self.last = ale.getMinimalActionSet(), frame_skip - 1
        serve = self.actions[1:3] if fire_reset and self.actions[1].name == "FIRE" else []
        self.serve = [press for press in serve for _ in range(frame_skip)]
        self.max_pool, self.cut_on_death = max_pool, cut_on_death

    def reset(self, noops):
        self.restart()
        self.held, opening = 0, [0] * noops + self.serve
        for action in opening:
            self.ale.act(action)
        self.indices, self.rgb = self.screens() if opening else self.first
        return 0, len(opening)

    def screens(self):
        return self.ale.getScreen(), self.ale.getScreenRGB()

    def step(self, action, stuck):
        ale, lives, before, rewards = self.ale, self.ale.lives(), 0, []
        for frame, sticks in enumerate(stuck):
            if self.max_pool and 0 < frame == self.last:
                before = ale.getScreenRGB()
            self.held = self.held if sticks else action
            rewards.append(ale.act(self.actions[self.held]))
            if ale.game_over() or (self.cut_on_death and ale.lives() < lives):
                break
        if self.serve and ale.lives() < lives and not ale.game_over():
            before, rewards = 0, rewards + [ale.act(press) for press in self.serve]
        self.indices, self.rgb = ale.getScreen(), np.maximum(ale.getScreenRGB(), before)
        return sum(rewards), len(rewards)

    def observation(self, kind, size):
        if kind in ("ram", "palette"):
            return self.ale.getRAM() if kind == "ram" else self.indices
        picture = self.rgb
        if kind == "grey":
            picture = ((picture @ [[299], [587], [114]] + 500) // 1000).astype(np.uint8)
        if not size:
            return picture.squeeze()
        small = np.empty((*size, picture.shape[2]), np.uint8)
        resample(picture, taps(210, size[0]), taps(160, size[1]), small)
        return small


POOLED = {"frame_skip": 4, "max_pool": True}


@pytest.mark.parametrize(
    ("name", "kind", "size", "rules", "steps"),
    [
        ("breakout", "grey", (42, 42), POOLED | {"cut_on_death": True, "fire_reset": True}, 250),
        ("qbert", "rgb", None, POOLED, 450),  # whose first frames leave old pixels in sight
        ("amidar", "palette", None, {}, 10),
        ("phoenix", "rgb", (230, 37), {"frame_skip": 2, "max_pool": True}, 30),
        ("phoenix", "grey", None, {"max_pool": True}, 20),
        ("asterix", "palette", None, POOLED | {"frame_skip": 9, "cut_on_death": True}, 150),
        ("asterix", "ram", None, {"frame_skip": 3, "fire_reset": True}, 20),
    ],
)
def test_the_frame_rules_and_observations_are_those_on_ale_py(name, kind, size, rules, steps):
    shrink = size and (taps(210, size[0]), taps(160, size[1]))
    batch = Batch(variant_of(name), 1, kind, taps=shrink, translate=False, **rules)
    ale, random, games = OnAle(name, **rules), np.random.default_rng(0), 0
    for step in range(steps):
        if step in (0, 5) or batch.terminated[0]:
            batch.reset(noops=games % 3)
            expected, games = ale.reset(games % 3), games + 1
        else:
            action = random.integers(len(batch.actions), size=1)
            stuck = random.random((1, rules.get("frame_skip", 1))) < 0.25
            batch.step(action, stuck)
            expected = ale.step(action[0], stuck[0])
        assert (batch.reward[0], batch.frames[0]) == expected
        assert (batch.lives[0], batch.terminated[0]) == (ale.ale.lives(), ale.ale.game_over())
        assert np.array_equal(batch.observations[0], ale.observation(kind, size)), step
        if step % 5 == 0:
            assert np.array_equal(batch.render(0), ale.rgb)
    assert games > 2 or steps < 100


def played(steps, threads=1, batch=None, copies=5):
    batch = batch or Batch(variant_of("pong"), copies, "palette", translate=False, **POOLED)
    with batch:
        if not batch.frames.any():
            batch.reset(noops=np.arange(copies), threads=threads)
        for actions in np.random.default_rng(0).integers(6, size=(steps, copies)):
            batch.step(actions, threads=threads)
    return batch


def test_threads_change_nothing():
    one, three = played(30), played(30, threads=3)
    assert np.array_equal(one.save(), three.save())
    assert np.array_equal(one.observations, three.observations)


def test_copies_that_are_not_marked_are_left_alone():
    batch, marked = played(20), np.array([True, False, False, True, False])
    for call in (lambda: batch.step(np.ones(5, int), active=marked), lambda: batch.reset(marked)):
        rows, pictures = batch.save(), batch.observations.copy()
        call()
        assert (batch.save() != rows).any(axis=1).tolist() == marked.tolist()
        assert np.array_equal(batch.observations[~marked], pictures[~marked])


def test_a_snapshot_goes_on_in_any_copy_of_any_batch():
    first, other = played(30), played(1, copies=2)
    other.load(first.save(3), 1)
    assert np.array_equal(other.render(1), first.render(3))
    for action in (2, 2, 3):
        first.step(np.full(5, action))
        other.step(np.full(2, action))
    assert np.array_equal(other.save(1), first.save(3))
    assert np.array_equal(other.observations[1], first.observations[3])


def test_a_stored_snapshot_of_version_1_goes_on_as_it_did():
    with np.load(Path(__file__).with_name("snapshot-v1.npz")) as stored:
        batch = played(1, copies=1)
        batch.load(stored["row"])
        assert np.array_equal(batch.render(0), stored["picture"])
        assert np.array_equal(played(50, batch=batch, copies=1).ram, stored["ram_later"])


def test_a_foreign_or_damaged_snapshot_is_refused():
    batch = played(1)
    rows = batch.save()
    for field, value, message in (
        (tally.version, 2, "Upgrade"),
        (history.count, 200, "damaged"),
        (history.states, 200, "damaged"),
    ):
        wrong = rows.copy()
        LAYOUT.column(wrong, field)[2] = value
        with pytest.raises(BadInputError, match=message):
            batch.load(wrong)
    with pytest.raises(BadInputError, match="not a snapshot of pong"):
        batch.load(Batch(variant_of("breakout"), 5, "ram", translate=False).save())
    with pytest.raises(BadInputError, match=f"{ROW_BYTES} bytes"):
        batch.load(rows[:, 1:])
    assert np.array_equal(batch.save(), rows)


def test_arguments_that_would_reach_outside_an_array_are_refused():
    with pytest.raises(IndexError):
        played(1).step(np.full(5, 6))
    with pytest.raises(ValueError, match="taps of a line of 210"):
        Batch(variant_of("pong"), 1, "grey", taps=(taps(250, 42), taps(160, 42)))
