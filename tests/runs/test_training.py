import os
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import playfield
from playfield import atari2600
from playfield.games.atari import roms
from playfield.runs import loop, time_budget
from playfield.runs.config.resolve import resolve_config
from playfield.runs.config.sources import ConfigSource
from playfield.runs.store.folder import RunFolder
from tests import probes
from tests.helpers import assert_same_runs, quick_train, rows, start


def config_of(run):
    return tomllib.loads((Path(run) / "config.toml").read_text())


def test_flags_beat_the_config_which_beats_the_preset(tmp_path):
    text = 'Steps = "7k"\r\n[Game]\r\nname = "PONG"\r\nFrame-Skip = 3\r\nnoops = 5\r\n'
    (tmp_path / "c.toml").write_bytes(text.encode("utf-8-sig"))
    config, _ = resolve_config(
        ConfigSource(run={"episodes": 9}, game={"noops": "6"}), [tmp_path / "c.toml"]
    )
    rules = config.game_config.rules
    assert (rules.max_frames, rules.frame_skip, rules.noops) == (108_000, 3, 6)
    assert config.run.budget == ("episodes", 9)


def test_a_runs_config_repeats_it_drawn_seed_included():
    first = quick_train("cartpole", seed=None, algo_settings={"hidden": "8"})
    assert_same_runs(
        first.path, playfield.train("cartpole", config=first.path / "config.toml").path
    )


def test_budgets_in_episodes_and_frames():
    by_games = quick_train(probes.Counter, None, episodes=50)
    assert (by_games.steps, len(rows(by_games.path / "episodes.csv"))) == (192, 64)
    by_frames = quick_train("ice-lake", None, emulator_frames=1000, game_settings={"frame_skip": 4})
    assert by_frames.steps == 256


def test_until_waits_for_a_hundred_games():
    run = quick_train(probes.Counter, 10_000, until=3)
    assert (run.status, run.steps, run.score) == ("reached", 320, 3)
    assert playfield.resume(run.path, game=probes.Counter).steps == 320
    assert playfield.resume(run.path, game=probes.Counter, steps=640).status == "finished"


@pytest.fixture
def slow_clock(monkeypatch):
    """A clock that moves a tenth of a second whenever it is read."""

    class Clock:
        now = 0.0

        def monotonic(self):
            self.now += 0.1
            return self.now

    for module in (loop, time_budget):
        monkeypatch.setattr(module, "time", Clock())


@pytest.mark.usefixtures("slow_clock")
def test_minutes_beside_steps_only_stop_the_sitting():
    assert quick_train("cartpole", 2000, minutes=0.02, out="run").status == "stopped"
    assert playfield.resume("run").status == "finished"


@pytest.mark.usefixtures("slow_clock")
def test_minutes_alone_fit_a_budget_that_repeats_the_run():
    run = quick_train("cartpole", None, minutes=0.1)
    assert 500 < config_of(run.path)["steps"] < 5000
    playfield.resume(run.path)
    assert_same_runs(run.path, quick_train("cartpole", config_of(run.path)["steps"]).path)


def test_more_steps_stretch_the_schedule():
    quick_train("CartPole-v1", out="run", algo_settings={"lr": 0.01, "overlap": False})
    assert playfield.resume("run", steps=512).steps == config_of("run")["steps"] == 512
    rates = [float(row["lr"]) for row in rows("run/metrics.csv")]
    assert rates == pytest.approx([0.01, 0.0075, 0.005, 0.0025, 0.005, 0.00375, 0.0025, 0.00125])


def test_a_late_schedule_holds_the_rate_for_half_of_the_budget():
    settings = {"lr": 0.01, "schedule": "late", "overlap": False}
    run = quick_train("CartPole-v1", 512, algo_settings=settings)
    rates = [float(row["lr"]) for row in rows(run.path / "metrics.csv")]
    assert rates == pytest.approx([0.01] * 5 + [0.0075, 0.005, 0.0025])


def test_best_holds_the_best_evaluation_and_evaluating_does_not_disturb_training():
    run = quick_train("CartPole-v1", 640, eval_every=64, algo_settings={"lr": 0.01})
    scores = {int(row["step"]): float(row["eval_mean"]) for row in rows(run.path / "metrics.csv")}
    best = playfield.load(run.path / "best.safetensors")
    assert len(set(scores.values())) > 2
    assert scores[best.steps] == max(scores.values())
    assert playfield.evaluate(best, episodes=10, seed=1).mean == pytest.approx(scores[best.steps])
    plain = quick_train("CartPole-v1", 640, algo_settings={"lr": 0.01})
    assert rows(plain.path / "episodes.csv", ["seconds"]) == rows(
        run.path / "episodes.csv", ["seconds"]
    )


def test_tensorboard_has_each_step_once_after_a_resume():
    quick_train("CartPole-v1", out="run", tensorboard=True, checkpoint_seconds=0)
    max(Path("run/checkpoints").iterdir()).unlink()
    playfield.resume("run")
    events = EventAccumulator("run/tensorboard").Reload()
    assert [event.step for event in events.Scalars("entropy")] == [
        128,
        192,
        256,
    ]  # one update behind


def test_runs_started_together_get_different_numbers():
    def create(_):
        with closing(RunFolder.create(None, "ALE/My Game-v5", "ppo")) as folder:
            return folder.path.name

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(create, range(8))) == [f"my-game-v5-ppo-00{i}" for i in range(1, 9)]


@pytest.mark.slow
def test_a_run_keeps_to_its_one_core_though_another_is_free():
    with atari2600.Batch(atari2600.find(roms.path_of("pong").read_bytes()), 1) as batch:
        assert batch.wait_for_translation()  # which happens once, in a process of its own
    began = time.monotonic()
    with start("train", "pong", "--steps", 8000, "--cores", 1) as process:
        _, status, used = os.wait4(process.pid, 0)
    assert status == 0
    assert used.ru_utime + used.ru_stime < 1.1 * (time.monotonic() - began)
