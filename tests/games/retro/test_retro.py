import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
import stable_retro

import playfield
from playfield.api.games import check
from playfield.games.names import look_up, look_up_levels
from playfield.games.pads import GENESIS_GROUPS
from retro_contest.local import make
from tests.helpers import assert_same_runs, frames_of, quick_train, rows

GAME = "retro:Airstriker-Genesis"
SHIPPED = Path(stable_retro.data.path()) / "stable/Airstriker-Genesis-v0"


@pytest.fixture(autouse=True)
def roms(tmp_path, monkeypatch):
    monkeypatch.setenv("PLAYFIELD_ROMS", str(tmp_path / "roms"))
    yield tmp_path / "roms"
    stable_retro.data.Integrations.clear_custom_paths()


@pytest.mark.slow
def test_it_conforms():
    findings = check(GAME, {"frame_skip": 2, "max_steps": 50})
    assert {finding.result for finding in findings} == {"ok"}


def test_discrete_actions_and_frames_are_those_of_stable_retro():
    theirs = stable_retro.make(
        "Airstriker-Genesis-v0",
        use_restricted_actions=stable_retro.Actions.DISCRETE,
        render_mode=None,
    )
    presses = [theirs.action_to_array(action)[0] for action in range(126)]
    assert tuple(map(tuple, theirs.button_combos)) == GENESIS_GROUPS
    theirs.reset()
    for action in range(126):
        last = theirs.step(action)[0]
    theirs.close()
    assert np.array_equal(make("runner", discrete_actions=True)._presses, presses)
    with playfield.make_gymnasium(GAME, game_settings={"frame_skip": 1, "sticky": 0}) as ours:
        ours.reset()
        assert np.array_equal([ours.step(press)[0] for press in presses][-1], last)


def test_two_games_can_be_open_at_once():
    with playfield.make_gymnasium(GAME) as first, playfield.make_gymnasium(GAME + "-v0") as second:
        assert np.array_equal(first.reset()[0], second.reset()[0])


def test_a_run_resumes_exactly_and_evaluates_as_it_goes(warnings):
    options = {
        "game_settings": {"copies": 2, "max_steps": 40},
        "eval_every": 10**6,
        "eval_episodes": 1,
    }
    broken = quick_train(
        GAME, 192, out="broken", callback=lambda now: now.steps < 96, **options
    ).path
    playfield.resume(broken)
    assert_same_runs(broken, quick_train(GAME, 192, out="whole", **options).path)
    assert not warnings()


def test_a_movie_replays_to_its_recorded_score_and_to_video():
    played = playfield.evaluate("random", GAME, episodes=1, game_settings={"record": "movies"})
    (movie,) = Path("movies").iterdir()
    replayed = playfield.evaluate(movie)
    assert replayed.scores == played.scores != [0]
    assert (-(-replayed.lengths[0] // 4), replayed.truncated) == (played.lengths[0], 0)
    playfield.watch(movie, video="movie.mp4", game_settings={"max_steps": 90})
    assert len(frames_of("movie.mp4")) == 91


def test_levels_can_be_of_several_games(roms):
    shutil.copytree(SHIPPED, roms / "Other-Genesis-v0")
    options = {
        "levels": ["level1", "other-genesis/all"],
        "game_settings": {"copies": 1, "max_steps": 4},
    }
    run = quick_train(GAME, 32, **options)
    assert {row["level"] for row in rows(run.path / "episodes.csv")} == {
        "Level1",
        "Other-Genesis/Level1",
    }


def test_the_sonic_splits_have_47_and_11_levels():
    train, test = (look_up_levels(look_up("retro:sonic"), [split]) for split in ("train", "test"))
    assert (len(train), len(test), set(train) & set(test)) == (47, 11, set())
    assert len(look_up_levels(look_up("retro:SonicTheHedgehog2-Genesis"), ["train"])) == 15


def test_roms_are_imported_into_the_users_folder(cli, roms):
    Path("mine/deeper").mkdir(parents=True)
    Path("mine/notes.txt").write_text("not a ROM")
    assert cli("import-roms", "mine").status == 2
    with zipfile.ZipFile("mine/deeper/GAMES.ZIP", "w") as archive:
        archive.write(SHIPPED / "rom.md", "Any Name.BIN")
    assert cli("import-roms", "mine", "--json").json["names"] == [GAME]
    assert (roms / SHIPPED.name / "rom.md").read_bytes() == (SHIPPED / "rom.md").read_bytes()


@pytest.mark.parametrize(
    ("words", "cure"),
    [
        ("train retro:SonicTheHedgehog-Genesis", "playfield import-roms"),
        ("train retro:Airstriker", "Did you mean Airstriker-Genesis"),
        (f"train {GAME} --levels Level2", "Did you mean Level1"),
        (f"train {GAME} --game.scenario contest", "It has scenario"),
        ("eval gone.bk2", "not a usable movie"),
    ],
)
def test_bad_input_names_its_cure(cli, words, cure):
    result = cli(*words.split())
    assert (result.status, Path("runs").exists()) == (2, False)
    assert cure in result.err
