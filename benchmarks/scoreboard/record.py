"""The runs behind the published page, so that running a part again leaves the rest standing."""

import json
from dataclasses import asdict, replace
from pathlib import Path

from benchmarks.scoreboard.entries import Entry
from playfield.core import storage

PUBLISHED = Path(__file__).with_name("published.jsonl")


def published(path: Path = PUBLISHED) -> dict[str, Entry]:
    rows = map(json.loads, path.read_text().splitlines())
    return {name: Entry(**fields) for name, fields in rows}


def updated(fresh: dict[str, Entry], path: Path = PUBLISHED) -> dict[str, Entry]:
    """Puts these runs in the place of those of the same names, and gives all that are kept."""
    kept = published(path)
    for name, entry in fresh.items():
        curve = [(round(at, 1), round(score, 1)) for at, score in entry.curve]
        kept[name] = replace(entry, curve=curve)
    lines = (f"{json.dumps([name, asdict(kept[name])])}\n" for name in sorted(kept))
    storage.write_bytes(path, "".join(lines).encode())
    return kept
