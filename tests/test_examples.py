import nbformat
import pytest
from nbclient import NotebookClient

import playfield
from playfield.games.builtin.registry import BUILT_IN
from tests.helpers import REPOSITORY


@pytest.mark.slow
def test_the_example_game_passes_its_check_and_is_learned(cli):
    game = f"{REPOSITORY}/examples/catch.py:Catch"
    assert {check["result"] for check in cli("check", game, "--json").json["checks"]} == {"ok"}
    assert cli("train", game, "--steps", "50k", "--seed", 0, "--out", "run").status == 0
    assert (
        cli(
            "watch", "run", "--trust-code", "--video", "catch.gif", "--episodes", 20, "--json"
        ).json["results"][0]["mean"]
        == 1
    )


@pytest.mark.slow
def test_the_example_kernel_needs_one_registry_line(cli, monkeypatch):
    monkeypatch.setitem(BUILT_IN, "catch", "examples.catch_kernel")
    assert {check["result"] for check in cli("check", "catch", "--json").json["checks"]} == {"ok"}
    assert playfield.evaluate(playfield.train("catch", steps=50_000, seed=0).path).mean == 1


@pytest.mark.slow
def test_the_frogger_script_clearly_beats_random_play():
    script = playfield.evaluate(REPOSITORY / "examples/frogger.py", "frogger", episodes=1)
    assert min(script.scores) > 2 * playfield.evaluate("random", "frogger", episodes=4).mean


def test_the_example_notebook_trains_and_displays_what_it_makes(monkeypatch, tmp_path):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    notebook = nbformat.read(REPOSITORY / "examples/notebook.ipynb", 4)
    NotebookClient(notebook).execute()
    trained, scored, filmed = (
        [output.data.get("text/html", "") for output in cell.outputs if "data" in output]
        for cell in notebook.cells[-3:]
    )
    progress, result = trained
    assert "<progress" in progress
    assert "The saved agent scores 1" in result
    assert "<svg" in result
    assert "<table" in scored[-1]
    assert "<video" in filmed[0]
