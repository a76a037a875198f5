"""Whether a game's steps can be given other goals, as hindsight replay does."""

from playfield.games.config import GameConfig, GameInfo
from playfield.games.gym.goals import ACHIEVED, DESIRED
from playfield.games.transforms.view import View

_REWARD_AIDS = ("shaping", "allow_backtracking", "death_penalty", "episode_per_reward")


def why_no_hindsight(game_config: GameConfig, game_info: GameInfo) -> str:
    """Empty if the game's steps can be relabelled."""
    settings, spec = game_config.settings, game_info.spec
    if not game_info.has_goals or spec.seats > 1:
        return (
            f"{spec.name} needs `{ACHIEVED}` and `{DESIRED}` in its observation, and a method "
            f"compute_reward({ACHIEVED}, {DESIRED}, info) that takes an empty info"
        )
    readings, wrappers = View(settings.view, spec).readings, settings.wrappers
    if "picture" in (readings[ACHIEVED], readings[DESIRED]):
        return "a goal that is read as a picture cannot be given back to the game"
    changes_rewards = wrappers.reward_clip != "none" or wrappers.reward_scale != 1
    changes_rewards |= any(getattr(wrappers, aid) for aid in _REWARD_AIDS)
    if changes_rewards or settings.rules.frame_skip > 1 or settings.view.previous:
        return "it needs the game's own rewards, with no frame skip, reward aids or --game.previous"
    return ""
