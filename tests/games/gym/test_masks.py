"""A mask is honoured however it is offered. Each game here raises at an illegal action."""

from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces, wrappers
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorWrapper
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from pettingzoo import ParallelEnv
from pettingzoo.utils import BaseParallelWrapper, parallel_to_aec

import playfield
from playfield.core.actions import ActionLayout
from playfield.core.errors import GameError
from playfield.games.gym.mask_formats import flat_mask
from tests import probes
from tests.helpers import HERE, quick_train, reset, ruled, step

LENGTH, KEY = 6, "action_mask"
WAYS = ["obs", "info", "info of steps", "method", "property", "attribute"]
pytestmark = pytest.mark.filterwarnings("ignore")

leaves = st.one_of(
    st.builds(spaces.Discrete, st.integers(2, 5), start=st.integers(-2, 2)),
    st.builds(spaces.MultiDiscrete, st.lists(st.integers(2, 4), min_size=1, max_size=3)),
    st.builds(spaces.MultiDiscrete, st.just([[2, 3], [3, 3]]), st.sampled_from([np.int8, int])),
    st.builds(spaces.MultiBinary, st.integers(1, 3)),
)
members = st.lists(leaves, min_size=1, max_size=2).flatmap(
    lambda some: st.permutations([*some, probes.box(2, low=0, high=1)])
)
action_spaces = st.one_of(
    leaves,
    members.map(spaces.Tuple),
    members.map(lambda some: spaces.Dict(dict(zip("cab", some, strict=False)))),
)
masks = st.fixed_dictionaries(
    {
        "space": action_spaces,
        "form": st.sampled_from(["flat", "list", "rows", "padded", "like the space"]),
        "dtype": st.sampled_from([bool, np.int8, np.int64, np.float32]),
    }
)


class Dealer:
    """Draws a new mask for each move, and writes it in one of the forms that games use."""

    def __init__(self, space, form, dtype):
        self.layout, self.form, self.dtype = ActionLayout(space), form, dtype

    def deal(self, rng, free=False):
        self.rows = [(rng.random(size) < 0.4) | free for size in self.layout.sizes]
        for row in self.rows:
            row[rng.integers(len(row))] = True
        self.flat = np.concatenate(self.rows).astype(self.dtype)

    def written(self):
        rows = [row.astype(self.dtype) for row in self.rows]
        if self.form == "padded":
            return np.array([np.pad(row, (0, max(self.layout.sizes) - len(row))) for row in rows])
        if self.form == "like the space":
            return self.nested(self.layout.space, iter(rows))
        return {"flat": self.flat, "list": self.flat.tolist(), "rows": rows}[self.form]

    def nested(self, space, rows):
        if isinstance(space, spaces.Dict):
            return {key: self.nested(member, rows) for key, member in space.items()}
        if isinstance(space, spaces.Tuple):
            return tuple(self.nested(member, rows) for member in space)
        own = tuple(next(rows) for _ in ActionLayout(space).sizes)
        return own[0] if isinstance(space, spaces.Discrete) else own or None

    def judge(self, action):
        choices = self.layout.encode(action)
        assert all(row[int(c)] for row, c in zip(self.rows, choices, strict=False)), "illegal"


class Strict(gymnasium.Env):
    def __init__(self, space, form, dtype, free_at_first=False):
        self.action_space, self.dealer = space, Dealer(space, form, dtype)
        self.observation_space, self.free_at_first = spaces.Dict(t=probes.box(1)), free_at_first

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t = 0
        self.dealer.deal(self.np_random, self.free_at_first)
        return {"t": np.zeros(1, np.float32)}, {}

    def step(self, action):
        self.dealer.judge(action)
        self.t += 1
        self.dealer.deal(self.np_random)
        over = self.t >= LENGTH or self.np_random.random() < 0.1
        return {"t": np.full(1, self.t, np.float32)}, 1.0, over, False, {}


def offering(base, way):
    """A subclass of the game or of Wrapper that offers the mask."""

    class Offering(base):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            self.source = self.unwrapped.dealer
            if way == "obs":
                shape, dtype = (self.source.layout.choices,), self.source.dtype
                mask = spaces.Box(0, 1, shape, dtype)
                self.observation_space = spaces.Dict(self.observation_space.spaces | {KEY: mask})

        def reset(self, **options):
            return self.offer(super().reset(**options))

        def step(self, action):
            return self.offer(super().step(action))

        def offer(self, result):
            obs, *rest, info = result
            if way == "attribute":
                self.action_mask = self.source.written()
            if way == "info" or (way == "info of steps" and rest):
                info = info | {KEY: self.source.written()}
            return obs | {KEY: self.source.flat} if way == "obs" else obs, *rest, info

    if way in ("method", "property"):
        Offering.action_masks = (property if way == "property" else lambda f: f)(
            lambda self: self.source.written()
        )
    return Offering


class DropInfo(gymnasium.Wrapper):
    def reset(self, **options):
        return self.env.reset(**options)[0], {}

    def step(self, action):
        return *self.env.step(action)[:4], {}


class Reversed(gymnasium.ActionWrapper):
    def action(self, action):
        space = self.action_space
        return 2 * space.start + space.n - 1 - action


WRAPPERS = {
    "time limit": partial(wrappers.TimeLimit, max_episode_steps=50),
    "plain": gymnasium.Wrapper,
    "statistics": lambda env: wrappers.RecordEpisodeStatistics(env, stats_key=str(id(env))),
    "drop info": DropInfo,
    "flatten": wrappers.FlattenObservation,
    "stack": partial(wrappers.FrameStackObservation, stack_size=2),
    "delay": partial(wrappers.DelayObservation, delay=1),
    "reverse": lambda env: Reversed(env) if type(env.action_space) is spaces.Discrete else env,
}


def build(mask, way, inside, outside):
    """With no wrappers `inside`, the game itself offers the mask."""
    arguments = mask | {"free_at_first": way == "info of steps"}
    env = Strict(**arguments) if inside else offering(Strict, way)(**arguments)
    for name in inside:
        env = WRAPPERS[name](env)
    env = offering(gymnasium.Wrapper, way)(env) if inside else env
    for name in outside:
        env = WRAPPERS[name](env)
    return env


games = st.builds(
    partial(partial, build),
    masks,
    st.sampled_from(WAYS),
    st.lists(st.sampled_from(list(WRAPPERS)[:4]), max_size=2),
    st.lists(st.sampled_from(list(WRAPPERS)), max_size=3),
)
frame_rules = st.fixed_dictionaries(
    {},
    optional={
        "sticky": st.sampled_from([0.25, 1]),
        "sticky_frames": st.just("first"),
        "frame_skip": st.integers(2, 4),
        "noops": st.integers(1, 4),
    },
)


def scores(game, episodes=3, **rules):
    return playfield.evaluate("random", game, episodes=episodes, game_settings=HERE | rules).scores


@settings(max_examples=80)
@given(games, frame_rules)
def test_no_masked_action_reaches_a_game(game, rules):
    assert min(scores(game, **rules)) >= 1


@settings(max_examples=30)
@given(games, st.sampled_from(list(AutoresetMode)), st.booleans())
def test_no_masked_action_reaches_a_vector_environment(game, mode, wrapped):
    mask, way = game.args[:2]
    assume("info" not in way or mask["form"] != "like the space")  # which Gymnasium cannot batch

    def vector():
        env = SyncVectorEnv([game] * 3, autoreset_mode=mode)
        return VectorWrapper(env) if wrapped else env

    assert min(scores(vector, 5)) >= 1


class Pair(ParallelEnv):
    metadata, possible_agents, render_mode = {"name": "pair"}, ["a", "b"], None

    def __init__(self, mask, way):
        self.way, self.dealers = way, {agent: Dealer(**mask) for agent in self.possible_agents}
        self.seen = spaces.Dict(t=spaces.Discrete(1))
        if way == "obs":
            self.seen[KEY] = spaces.Box(0, 1, (self.dealers["a"].layout.choices,), mask["dtype"])
        if way == "method":
            self.action_mask = lambda agent: self.dealers[agent].written()

    def observation_space(self, agent):
        return self.seen

    def action_space(self, agent):
        return self.dealers[agent].layout.space

    def reset(self, seed=None, options=None):
        self.rng, self.t, self.agents = np.random.default_rng(seed), 0, ["a", "b"]
        return self.show()

    def step(self, actions):
        for agent, action in actions.items():
            self.dealers[agent].judge(action)
        self.t += 1
        obs, infos = self.show()
        self.agents = self.agents * (self.t < LENGTH)
        each = partial(dict.fromkeys, obs)
        return obs, each(1.0), each(self.t == LENGTH), each(False), infos

    def show(self):
        obs, infos = {}, {}
        for agent, dealer in self.dealers.items():
            dealer.deal(self.rng)
            obs[agent] = {"t": 0} | ({KEY: dealer.flat} if self.way == "obs" else {})
            infos[agent] = {KEY: dealer.written()} if self.way == "info" else {}
        if self.way == "attribute":
            self.action_masks = {agent: dealer.written() for agent, dealer in self.dealers.items()}
        return obs, infos


@settings(max_examples=25)
@given(masks, st.sampled_from(["obs", "info", "method", "attribute"]), st.booleans(), st.booleans())
def test_no_masked_action_reaches_a_pettingzoo_game(mask, way, wrapped, in_turns):
    def game():
        env = BaseParallelWrapper(Pair(mask, way)) if wrapped else Pair(mask, way)
        return parallel_to_aec(env) if in_turns else env

    assert scores(game, 2) == [LENGTH] * 2


THREE_CHOICES = spaces.Discrete(2), spaces.MultiBinary(2)
FIVE = {"space": spaces.Discrete(5), "form": "flat", "dtype": bool}


def hidden(mask=FIVE):
    return build(mask, "method", ["plain"], ["flatten", "time limit"])


def test_the_children_of_an_async_vector_environment_pass_their_masks_on():
    assert min(scores(lambda: AsyncVectorEnv([hidden] * 2), workers=1)) >= 1


@pytest.mark.parametrize("algo", ["ppo", "pqn", "dqn", "rainbow", "es"])
def test_no_learner_plays_a_masked_action(algo):
    rules = HERE | {"copies": 4, "sticky": 0.25, "frame_skip": 2, "noops": 2, "stagger": 3}
    if algo == "es":
        del rules["stagger"]
    run = playfield.train(hidden, algo=algo, steps=200, seed=0, cores=1, game_settings=rules)
    assert run.status == "finished"


def test_a_vector_environment_trains_with_its_masks():
    rows = {"space": spaces.MultiDiscrete([2, 3]), "form": "padded", "dtype": np.int8}
    game = partial(hidden, rows)
    assert quick_train(lambda: VectorWrapper(SyncVectorEnv([game] * 4))).status == "finished"


class Cards(probes.Counter):
    """Each card can be taken once."""

    action_space = spaces.Discrete(6)

    def __init__(self):
        super().__init__(6)

    def reset(self, **options):
        self.action_mask = np.ones(6, bool)
        return super().reset(**options)

    def step(self, action):
        assert self.action_mask[action]
        self.action_mask[action] = False
        return super().step(action)


@pytest.mark.parametrize("rules", [{"sticky": 0.25}, {"sticky": 1}, {"frame_skip": 4}])
def test_an_action_that_cannot_be_repeated_costs_nothing(rules):
    assert scores(lambda: wrappers.TimeLimit(Cards(), 6), **rules) == [6] * 3


def test_a_games_own_limit_counts_frames_when_masks_end_steps_early():
    game = ruled("Taxi-v4", frame_skip=4)
    now, frames = reset(game), 0
    while not now.finished:
        now = step(game, now.legal[0, 0, :4].argmax())
        frames += now.frames.item()
    assert 200 <= frames < 204


def test_a_wrappers_mask_adds_to_the_games():
    class NeverTheLast(gymnasium.Wrapper):
        def action_masks(self):
            return np.arange(40) < 39

    forty = FIVE | {"space": spaces.Discrete(40)}
    first = reset(ruled(lambda: NeverTheLast(build(forty, "info", [], [])), 20)).legal[:, 0]
    assert not first[:, -1].any()
    assert 0 < first[:, :-1].mean() < 0.6


def test_a_mask_that_cannot_be_followed_is_refused_with_the_cause():
    class Grid(gymnasium.ActionWrapper):
        action_space = spaces.MultiDiscrete([2, 3])

    class Late(probes.Counter):
        def info(self):
            return {KEY: [1, 0]} if self.t == 30 else {}

    with pytest.raises(playfield.PlayfieldError, match=r"Grid changes the game's actions"):
        scores(lambda: Grid(Cards()))
    with pytest.raises(playfield.PlayfieldError, match=r"step 30: it gave an action mask now"):
        scores(partial(Late, 50))


@pytest.mark.parametrize(
    ("space", "mask", "flags"),
    [
        (spaces.Discrete(4), [[0, 1], [3, 0]], "0110"),
        (spaces.MultiBinary(3), np.array([0, 1, 2], np.int8), "100111"),
        (spaces.Tuple([*THREE_CHOICES, probes.box(1)]), [[0, 1], [1, 0], [0, 1]], "011001"),
        (spaces.Tuple([probes.box(1), *THREE_CHOICES]), (None, [0, 1], None), "011111"),
        (spaces.MultiBinary(2), [True, False], "1110"),
        (spaces.MultiDiscrete([2, 3]), (None, [0, 0, 1]), "11001"),
        (spaces.Dict(a=spaces.Discrete(2), b=spaces.Discrete(2)), {"b": [0, 1]}, "1101"),
    ],
)
def test_other_forms_of_a_mask(space, mask, flags):
    assert "".join(str(int(flag != 0)) for flag in flat_mask(ActionLayout(space), mask)) == flags


@pytest.mark.parametrize(
    "mask", [[0, 0, 0, 0, -np.inf], [0.5] * 5, [1, 1], ([1, 1, 1], [1, 1]), "11111", {"x": 1}, 1]
)
def test_what_is_no_mask_is_refused(mask):
    with pytest.raises(GameError, match="action mask"):
        flat_mask(ActionLayout(spaces.MultiDiscrete([2, 3])), mask)
