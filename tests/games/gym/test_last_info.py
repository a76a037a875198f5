"""The numbers in a game's last `info` reach episodes.csv."""

import csv
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import playfield
from playfield.core import limits
from playfield.games.gym.last_info import numbers_in
from tests import probes
from tests.helpers import assert_same_runs, for_training, quick_train, rows, step


class Orchard(probes.Counter):
    def info(self):
        return {"apples": self.t, "score": 10 * self.t, "name": "Eve", "ratio": np.nan}


class Lucky(probes.Counter):
    """Only one game in fifty has a prize."""

    def info(self):
        return {'=gold, "pure"': 7} if self.t == 3 and self.np_random.random() < 0.02 else {}


def test_only_finite_numbers_count_and_no_name_takes_a_column_of_the_log():
    info = {"won": np.True_, "n": np.array([2]), " Length": 3, "info_n": 4, "score_a": 5, 6: 6}
    others = {"a": "1", "b": [1], "c": np.ones(2), "d": np.inf, "e": 10**400, "f\n": 1, "g": None}
    expected = {"won": 1, "n": 2, "info_Length": 3, "info_info_n": 4, "info_score_a": 5}
    assert numbers_in(info | others) == expected


@pytest.mark.parametrize(("workers", "settings"), [(0, {}), (2, {}), (2, {"frame_skip": 2})])
def test_they_are_of_the_last_step_whoever_ends_the_game(workers, settings):
    class Uneven(Orchard):
        def step(self, action):
            self.length = 2 if action else 9
            return super().step(action)

    with for_training(Uneven, 4, workers, max_frames=2, **settings) as game:
        game.start()
        ended = next(filter(None, (step(game, [0, 1, 0, 0]).finished for _ in range(2))))
    assert ended.truncated.tolist() == [True, False, True, True]
    assert {name: x.ravel().tolist() for name, x in ended.info.items()} == {
        "apples": [2] * 4,
        "info_score": [20] * 4,
    }


@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
def test_a_vector_environments_are_logged_too(mode):
    game = partial(gymnasium.vector.SyncVectorEnv, [Orchard] * 2, autoreset_mode=mode)
    logged = rows(quick_train(game, 32).path / "episodes.csv")
    assert {(x["score"], x["apples"], x["info_score"]) for x in logged} == {("3.0", "3.0", "30.0")}


def test_a_late_one_gets_its_column_then_and_the_run_still_resumes_exactly():
    def crash(now):
        if "gold" in (now.path / "episodes.csv").read_text():
            raise SystemExit  # which saves nothing, so the column is newer than the checkpoint

    whole = quick_train(Lucky, 1024, out="whole").path
    prizes = [row['\'=gold, "pure"'] for row in rows(whole / "episodes.csv")]
    assert (set(prizes[:16]), set(prizes)) == ({""}, {"", "7.0"})
    quick_train(Lucky, 1024, out="broken", callback=lambda _: False)
    with pytest.raises(SystemExit):
        playfield.resume("broken", game=Lucky, callback=crash)
    playfield.resume("broken", game=Lucky)
    assert_same_runs("broken", whole)


def test_a_log_without_the_columns_gains_them():
    quick_train(Orchard, 128, out="run", callback=lambda _: False)
    path = Path("run/episodes.csv")
    before = [",".join(row[:-2]) for row in csv.reader(path.read_text().splitlines())]
    path.write_text("\n".join(["My notes", *before, ""]))
    playfield.resume("run", game=Orchard)
    title, header, first, *_, last = path.read_text().splitlines()
    assert (title, header) == ("My notes", before[0] + ",apples,info_score")
    assert (first, last[-9:]) == (before[1] + ",,", ",3.0,30.0")


def test_ever_new_names_stop_at_the_limit():
    class Chatty(probes.Counter):
        def info(self):
            return {f"item {self.np_random.integers(10**9)}": 1}

    logged = rows(quick_train(Chatty, 512).path / "episodes.csv")
    assert sum(name.startswith("item") for name in logged[-1]) == limits.INFO_METRICS


def test_eval_gives_their_means_over_the_games_that_had_them():
    options = {"episodes": 200, "seed": 0, "game_settings": {"workers": 0}}
    assert playfield.evaluate("random", Orchard, **options).metrics == {
        "apples": 3,
        "info_score": 30,
    }
    assert list(playfield.evaluate("random", Lucky, **options).metrics.values()) == [7]
