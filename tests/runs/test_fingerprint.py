import shutil
from pathlib import Path

import pytest

from playfield.runs.fingerprint import changed_files, fingerprint_files

PROJECT = {
    "mygame/__init__.py": "",
    "mygame/envs/__init__.py": "",
    "mygame/envs/cue.py": "import numpy, mygame.art\nfrom . import rules\nimport_module('late')",
    "mygame/envs/rules.py": "def pay():\n    from ..tables import PRIZES",
    "mygame/envs/late.py": "",
    "mygame/art.py": "",
    "mygame/tables.py": "",
    "mygame/unused.py": "",
}


def of(project):
    return fingerprint_files([Path(project, "mygame/envs/cue.py").resolve()])


@pytest.fixture
def before():
    for name, text in PROJECT.items():
        (path := Path("project", name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{text}\n# {name}\n")
    return of("project")


@pytest.mark.parametrize("name", PROJECT)
def test_an_edit_of_any_module_that_the_game_imports_is_noticed(before, name):
    with Path("project", name).open("a") as file:
        file.write("PRIZE = 2\n")
    changed = [Path(file).name for file in changed_files(before, of("project"))]
    assert changed == ([] if "unused" in name else [Path(name).name])


def test_a_move_or_other_line_ends_change_nothing(before):
    shutil.move("project", "moved")
    for path in Path("moved").rglob("*.py"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert of("moved") == before
