"""From the AGENT that a user names to agent files."""

from collections.abc import Sequence
from pathlib import Path

from playfield.core.errors import BadInputError, did_you_mean
from playfield.core.storage import is_clutter
from playfield.core.usercode import find_file
from playfield.games.retro.movies import is_movie
from playfield.policies.agent_file import AgentFile
from playfield.policies.scripted import SCRIPTED, is_scripted
from playfield.policies.user.script import split_reference
from playfield.runs.store import folder
from playfield.runs.store.play_logs import is_play_log


def find_agent_file(path: Path) -> Path:
    """An agent file, or the latest agent of a run."""
    if path.is_file():
        return path
    if (path / folder.AGENT).is_file():
        return path / folder.AGENT
    if folder.is_run(path):
        raise BadInputError(f"{path} has no agent yet. Train it with: playfield resume {path}")
    if path.is_dir():
        raise BadInputError(
            f"{path} is not a run: it has no {folder.AGENT}. Name a run or an agent file."
        )
    neighbours = [str(neighbour) for neighbour in path.parent.glob("*")]
    raise BadInputError(
        f"There is no agent '{path}'.{did_you_mean(str(path), [*SCRIPTED, *neighbours])} "
        f"Name a run folder, an agent file, a Python file, or one of: {', '.join(SCRIPTED)}."
    )


def agent_names(agents: Sequence[str | Path] | str | Path) -> list[str]:
    """From a Python argument that holds one or several."""
    return [str(agent) for agent in ([agents] if isinstance(agents, str | Path) else agents)]


def expand(name: str) -> list[str]:
    """A folder of runs or agent files stands for all of them."""
    path = Path(name)
    if is_scripted(name) or not path.is_dir() or folder.is_run(path):
        return [name]
    inside = [
        p for p in path.iterdir() if p.suffix == ".safetensors" or (p / folder.AGENT).is_file()
    ]
    return sorted(str(p) for p in inside if not is_clutter(p)) or [name]


def check_agent(name: str) -> str:
    """Refuse a missing or damaged agent now, rather than after the others have been scored."""
    if own := split_reference(name):
        find_file(own[0])
    elif not (is_scripted(name) or is_movie(name) or is_play_log(name)):
        AgentFile.read(find_agent_file(Path(name)))
    return name
