"""Every `--game.KEY`. This module imports nothing heavy, so that help is quick."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from playfield.core import limits
from playfield.core.errors import BadInputError
from playfield.core.settings import as_values, check_keys, flag, parse, plain_keys, setting

_ATARI = ("atari",)
_ENVIRONMENTS = ("gymnasium", "envpool", "user", "builtin", "pettingzoo")
_LONGEST_SIDE = 2048
_Observation = Literal["default", "rgb", "grey", "palette", "ram", "state", "pixels", "map", "rays"]


@dataclass(frozen=True, kw_only=True)
class Rules:
    """Rules belong to the game, and hold in training and evaluation alike."""

    observation: _Observation = setting(
        "default",
        "What the game shows. Atari: rgb, grey, palette or ram. Consoles: rgb or ram. Built-in "
        "games: state, rays, pixels or rgb. MiniGrid: map, the whole map with a plane for each "
        "kind of object.",
    )
    frame_skip: int = setting(
        1, "Frames for which each action is held.", 1, 1000, usual="frameskip, action_repeat"
    )
    max_pool: bool = setting(False, "Show the brighter of each step's last two frames.")
    sticky: float = setting(
        0.0,
        "The chance that a frame repeats the previous action.",
        0,
        1,
        usual="repeat_action_probability",
    )
    sticky_frames: Literal["all", "first"] = setting(
        "all", "Which frames of a step can stick: all (Atari's way) or first (the Retro Contest's)."
    )
    noops: int = setting(
        0, "Each game starts with 1 to this many frames of action 0.", 0, 10_000, usual="noop_max"
    )
    fire_reset: bool = setting(
        False, "Press FIRE at the start and after each lost life, if the game has it.", only=_ATARI
    )
    cut_on_death: bool = setting(False, "End a step at the frame that loses a life.", only=_ATARI)
    full_actions: bool = setting(
        False,
        "Atari: all 18 actions. Consoles: START and opposite ways too.",
        only=("atari", "retro"),
        usual="full_action_space",
    )
    scenario: str = setting(
        "", "What pays and ends a console game. By default contest, if it has one.", only=("retro",)
    )
    mode: int | None = setting(None, "The cartridge's game mode.", 0, 1000, only=_ATARI)
    difficulty: int | None = setting(None, "The console's difficulty.", 0, 3, only=_ATARI)
    max_steps: int = setting(
        0, "The time limit in steps. 0 keeps the game's own.", 0, 10**12, usual="max_episode_steps"
    )
    max_frames: int = setting(0, "The time limit in frames. 0 is none.", 0, 10**12)
    end_points: tuple[float, ...] = setting(
        (), "Game over at this score or beyond it. LOW,HIGH ends at either: -1,1 is a Pong rally."
    )
    end_lives: int | None = setting(None, "Game over with this many lives left.", 0, 10**6)
    arg: dict[str, Any] = setting(
        {},
        "KEY=VALUE for the environment's own constructor. May be repeated.",
        only=_ENVIRONMENTS,
        usual="env_kwargs",
    )

    def __post_init__(self) -> None:
        if len(self.end_points) > 2 or list(self.end_points) != sorted(set(self.end_points)):
            raise BadInputError("--game.end-points takes one score, or two as LOW,HIGH.")


@dataclass(frozen=True, kw_only=True)
class ViewSettings:
    """The view is the agent's way of seeing and pressing. It travels in the agent file."""

    read: tuple[str, ...] = setting(
        (),
        "How to read the observation: numbers, rounded, categories, entities, picture, codes, "
        "planes or heatmap. With several parts, one for each, or PART=HOW.",
    )
    layout: Literal["auto", "hwc", "chw"] = setting(
        "auto", "Where the game puts a picture's channels or a grid's planes."
    )
    grey: bool = setting(False, "Turn RGB pictures to grey.", usual="grayscale_obs")
    width: int = setting(0, "Resize pictures to this width. 0 keeps it.", 0, _LONGEST_SIDE)
    height: int = setting(0, "Resize pictures to this height. 0 keeps it.", 0, _LONGEST_SIDE)
    fit: int = setting(
        0, "With no width or height: shrink pictures to at most this a side.", 0, _LONGEST_SIDE
    )
    crop: tuple[int, ...] = setting(
        (), "FIRST,LAST: the rows to keep, after resizing.", 0, _LONGEST_SIDE
    )
    stack: int = setting(
        1,
        "See this many frames, oldest first, padded with the first.",
        1,
        64,
        usual="frame_stack, n_stack, stack_size",
    )
    history: int = setting(
        0, "In place of a stack: this many frames, newest first, padded with zeros.", 0, 64
    )
    flatten: bool = setting(False, "Treat pictures as plain lists of numbers.")
    pixels: Literal["unit", "centred", "motion"] = setting(
        "unit",
        "How the network scales pictures. unit: 0 to 1. centred: less pixel-mean, times 2. "
        "motion: differences between frames, and the newest less its running mean.",
    )
    pixel_mean: tuple[float, ...] = setting((0.5,), "One mean, or one for each colour.", 0, 1)
    normalise: bool = setting(
        True, "Scale numbers by their running mean and deviation.", usual="norm_obs, normalize"
    )
    previous: bool = setting(False, "Also see the previous action and its raw reward.")
    buttons: tuple[str, ...] = setting(
        (),
        "For a pad: choose among presses, as NOOP,LEFT,RIGHT+B, or a set: sonic, basic, shooter.",
    )
    egocentric: bool = setting(
        False, "hungry-geese: see the board from the head, and choose left, straight or right."
    )

    def __post_init__(self) -> None:
        if self.crop and (len(self.crop) != 2 or self.crop[0] > self.crop[1]):
            raise BadInputError("--game.crop takes the first and last row to keep, as in 21,104.")
        if len(self.pixel_mean) not in (1, 3):
            raise BadInputError("--game.pixel-mean takes one number, or three for R, G and B.")

    @property
    def frames(self) -> int:
        return self.history or self.stack


@dataclass(frozen=True, kw_only=True)
class TrainingWrappers:
    """Training aids exist only while learning. They never reach a reported score."""

    episodic_life: bool = setting(
        False, "A lost life ends the learner's episode.", usual="terminal_on_life_loss"
    )
    episode_per_reward: bool = setting(False, "Any reward ends the learner's episode.")
    episode_frames: int = setting(0, "Cut the learner's episode every N frames.", 0, 10**12)
    stagger: int = setting(
        0, "Restart the copies in turn over their first N steps, so that they differ.", 0, 10**9
    )
    demo_starts: float = setting(
        0.0,
        "The share of the steps that go to games which start along one of the --demos, from each "
        "reward backwards. They are never scored.",
        0,
        0.95,
        usual="backward curriculum",
    )
    weights: tuple[float, ...] = setting(
        (), "Learn from this weighted sum of the objectives: 1,0.5 or NAME=1,NAME=0.5."
    )
    shaping: str = setting(
        "", "FILE.py:NAME, a function (before, after, reward) whose result replaces the reward."
    )
    behaviour: str = setting(
        "",
        "FILE.py:NAME, a function of (obs) or (obs, facts). Novelty search compares its numbers at "
        "the end of each game, and to go-explore they are the cell.",
    )
    allow_backtracking: bool = setting(False, "Pay only for beating the game's best score so far.")
    death_penalty: bool = setting(False, "Make the reward -1 on a lost life or game over.")
    reward_clip: Literal["none", "sign", "clamp"] = setting(
        "none", "Keep only each reward's sign, or clamp it to [-1, 1].", usual="clip_reward"
    )
    reward_scale: float = setting(1.0, "Multiply rewards by this.", 1e-9, 1e9)
    unscaled: tuple[str, ...] = setting((), "Games and levels that reward-scale leaves alone.")
    progress_bonus: float = setting(
        0.0, "Pay this times each gain in the game's own measure `progress`.", 0, 1e6
    )
    position_bonus: float = setting(0.0, "Bonus for a rarely reached score; try 0.002.", 0, 1e6)
    pixel_bonus: float = setting(0.0, "Bonus for a rarely seen picture; try 0.002.", 0, 1e6)
    novelty_bonus: float = setting(
        0.0, "Bonus for a rarely seen observation, while the game's own rewards are rare.", 0, 1e6
    )
    bonus_per_level: bool = setting(False, "Count visits for each level apart.")
    short_life: int = setting(
        0, "End games at this many steps at first. Each time adds 15 and half the return.", 0, 10**9
    )
    colour_jitter: bool = setting(False, "Recolour RGB pictures at random, once a game.")
    resample: Literal["episode", "request"] = setting(
        "episode", "Draw a copy's level at every restart, or keep it until a request."
    )
    request_every: int = setting(0, "Request new levels after every N steps of a copy.", 0, 10**12)


@dataclass(frozen=True, kw_only=True)
class SelfPlaySettings:
    """Training in a game with several seats. All but the first are for self-play."""

    placing: bool = setting(False, "Learn only from the final place: 1 for first, -1 for last.")
    per_seat: bool = setting(False, "Learn a policy for each seat, not one for all.")
    snapshot_every: int = setting(
        50_000, "Steps between the past selves that join the pool.", 1, 10**15
    )
    pool: int = setting(20, "Past selves kept. The one most easily beaten makes way.", 1, 1000)
    past_share: float = setting(0.3, "The share of the opponents that are past selves.", 0, 1)
    opponent_epsilon: float = setting(
        0.05, "The chance that such an opponent moves at random, which varies the games.", 0, 1
    )


@dataclass(frozen=True, kw_only=True)
class VectorSettings:
    """How the copies are run."""

    copies: int = setting(
        16, "Copies of the game played at once.", 1, limits.COPIES, usual="num_envs, n_envs"
    )
    workers: int | None = setting(
        None,
        "Worker processes, or threads of the Atari core. 0 plays in this process; none chooses. "
        "Play is the same.",
        0,
        1024,
        usual="num_workers",
    )
    timeout: float = setting(
        60.0, "Seconds to wait for one step of one copy, or one move of an agent file.", 0.1, 10**7
    )
    emulator: Literal["auto", "native", "ale"] = setting(
        "auto",
        "native is our own Atari core, which plays as ale-py does, several times faster. auto "
        "takes it wherever it has been checked. Scores are always from ale-py.",
        only=_ATARI,
    )
    record: str = setting("", "A folder for a .bk2 movie of each game.", only=("retro",))


GROUPS: dict[str, Any] = {
    "vector": VectorSettings,
    "rules": Rules,
    "view": ViewSettings,
    "wrappers": TrainingWrappers,
    "self_play": SelfPlaySettings,
}
FIELDS = {item.name: item for group in GROUPS.values() for item in dataclasses.fields(group)}


@dataclass(frozen=True, kw_only=True)
class GameSettings:
    vector: VectorSettings = field(default_factory=VectorSettings)
    rules: Rules = field(default_factory=Rules)
    view: ViewSettings = field(default_factory=ViewSettings)
    wrappers: TrainingWrappers = field(default_factory=TrainingWrappers)
    self_play: SelfPlaySettings = field(default_factory=SelfPlaySettings)

    @classmethod
    def parse(cls, values: Mapping[str, Any], family: str) -> "GameSettings":
        values = plain_keys(values)
        check_keys(values, FIELDS, "game.")
        groups = {}
        for name, group in GROUPS.items():
            own = {key: value for key, value in values.items() if key in group.__dataclass_fields__}
            groups[name] = parse(group, own, "game.")
            for key in own:
                only = FIELDS[key].metadata["only"]
                if (
                    only
                    and family not in only
                    and getattr(groups[name], key) != getattr(group(), key)
                ):
                    raise BadInputError(
                        f"{flag('game.', key)} is only for {' and '.join(only)} games. "
                        "Leave it out for this one."
                    )
        return cls(**groups)

    def values(self) -> dict[str, Any]:
        return {k: v for name in GROUPS for k, v in as_values(getattr(self, name)).items()}
