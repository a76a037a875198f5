"""What `playfield export` does."""

from pathlib import Path

from playfield.agents.files import AgentFile
from playfield.agents.loading import load_policy
from playfield.core.errors import BadInputError
from playfield.core.storage import write_bytes
from playfield.runs.finding import find_agent_file


def export_for_kaggle(agent: str, out: Path) -> None:
    file = AgentFile.read(path := find_agent_file(Path(agent)))
    if out.suffix.lower() != ".py" or out.is_dir() or out.resolve() == path.resolve():
        raise BadInputError(f"Cannot export to {out}. Give --out a Python file, such as main.py.")
    if not out.parent.is_dir():
        raise BadInputError(f"There is no folder {out.parent}. Make it, or choose another --out.")
    from playfield.runs.export.kaggle import check_exportable, submission

    check_exportable(file, agent)
    write_bytes(out, submission(load_policy(file, path)))
