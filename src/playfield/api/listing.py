"""`names`: what there is to choose from."""

from playfield.core.errors import BadInputError, did_you_mean

KINDS = ("games", "algos", "presets", "agents")


def summaries(kind: str) -> dict[str, str]:
    """Each name, with a line about it where there is one. Imports only what `kind` needs."""
    if kind == "games":
        from playfield.games.names import all_names

        return dict.fromkeys(all_names(), "")
    if kind == "algos":
        from playfield.algos.registry import ALGOS

        return {name: algo.summary for name, algo in ALGOS.items()}
    if kind == "presets":
        from playfield.runs import presets

        return presets.summaries()
    if kind == "agents":
        from playfield.policies.scripted import SCRIPTED

        return {
            name: f"{script.game}: {script.summary}".removeprefix(": ")
            for name, script in SCRIPTED.items()
        }
    raise BadInputError(
        f"Cannot list '{kind}'.{did_you_mean(kind, KINDS)} Choose from {', '.join(KINDS)}."
    )


def names(kind: str) -> list[str]:
    """The names of the `games`, `algos`, `presets` or scripted `agents`."""
    return list(summaries(kind))
