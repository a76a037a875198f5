"""What `playfield export` does."""

from pathlib import Path

from playfield.api.outputs import check_replaceable
from playfield.core.errors import BadInputError
from playfield.core.storage import write_bytes
from playfield.policies.agent_file import AgentFile
from playfield.policies.loading import load_policy
from playfield.runs.agent_paths import find_agent_file

_SUFFIXES = {"kaggle": ".py", "onnx": ".onnx"}


def export(agent: str, form: str, out: Path) -> str:
    """Gives the name of the agent's game."""
    file = AgentFile.read(path := find_agent_file(Path(agent)))
    if out.suffix.lower() != _SUFFIXES[form] or out.is_dir() or out.resolve() == path.resolve():
        raise BadInputError(
            f"Cannot export to {out}. Give --out a file such as main{_SUFFIXES[form]}."
        )
    if not out.parent.is_dir():
        raise BadInputError(f"There is no folder {out.parent}. Make it, or choose another --out.")
    from playfield.export import kaggle, onnx

    exporter = kaggle if form == "kaggle" else onnx
    exporter.check_exportable(file, agent)
    check_replaceable(out, "an export", exporter.is_export)
    policy = load_policy(file, path)
    write_bytes(
        out, kaggle.submission(policy) if form == "kaggle" else onnx.onnx_model(policy, file)
    )
    return file.spec.name
