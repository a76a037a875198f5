import errno
import os
import random
import signal
import time
from functools import partial
from pathlib import Path

import psutil
import pytest

import playfield
from tests import probes
from tests.helpers import (
    HERE,
    PROBES,
    assert_same_runs,
    has_trained,
    quick_train,
    reset,
    rows,
    ruled,
    start,
    step,
    wait_until,
)

SMALL = ["--seed", 0, "--checkpoint-seconds", 0.1, "--game.copies", 4, "--algo.rollout", 16]


def all_gone(processes):
    def alive(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return not any(map(alive, processes))


@pytest.mark.parametrize(
    "game",
    [
        ["CartPole-v1", "--steps", 8000, "--eval-every", 3000, "--eval-episodes", 2],
        pytest.param(["breakout", "--steps", 2500, "--game.sticky", 0.25], marks=pytest.mark.slow),
    ],
    ids=lambda words: words[0],
)
def test_a_run_killed_at_random_moments_ends_like_an_unbroken_one(cli, game):
    assert cli("train", *game, *SMALL, "--out", "whole").status == 0
    moments = random.Random(0)
    for _ in range(2):
        before = sorted(Path("killed").glob("checkpoints/*.safetensors"))
        with start("train", *game, *SMALL, "--out", "killed", "--resume") as process:
            wait_until(
                lambda before=before: (
                    has_trained("killed")
                    and sorted(Path("killed").glob("checkpoints/*.safetensors")) != before
                )
            )
            workers = psutil.Process(process.pid).children()
            time.sleep(moments.uniform(0, 0.25))
            process.kill()
        assert process.returncode == -signal.SIGKILL
        wait_until(partial(all_gone, workers), 10)
    assert cli("resume", "killed", "--json").json["status"] == "finished"
    assert_same_runs("whole", "killed")
    assert len(rows("killed/episodes.csv")) > 4
    assert {path.name for path in Path("killed").iterdir()} == {
        path.name for path in Path("whole").iterdir()
    }


AIDS = {
    "pixel_bonus": 0.1,
    "position_bonus": 0.1,
    "colour_jitter": True,
    "allow_backtracking": True,
}


@pytest.mark.parametrize(
    ("game", "game_settings", "algo_settings"),
    [
        ("LunarLander-v3", {}, {"memory": "lstm"}),
        ("LunarLander-v3", {"arg": {"continuous": True}, "workers": 2}, {}),
        ("Hopper-v5", {"previous": True}, {"memory": "lstm"}),
        ("envpool:CoinrunEasy-v0", {"max_steps": 40}, {}),
        ("billiards", {"observation": "pixels", "frame_skip": 3, "max_pool": True, **AIDS}, {}),
    ],
)
def test_resume_is_exact(game, game_settings, algo_settings, warnings):
    train = partial(
        quick_train, game, 800, game_settings=game_settings, algo_settings=algo_settings
    )
    assert train(out="broken", callback=lambda now: now.steps < 300).status == "stopped"
    playfield.resume("broken", cores=1)
    assert_same_runs(train(out="whole").path, "broken")
    assert not warnings()


@pytest.mark.parametrize("game", [partial(probes.Unseeded, 7), probes.wrapped_counters])
def test_a_game_that_cannot_be_replayed_resumes_with_a_warning(game, warnings):
    quick_train(game, out="run")
    assert playfield.resume("run", steps=512, game=game).steps >= 512
    assert "not exact" in warnings()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_gives_one_short_message_a_checkpoint_and_no_workers(number):
    words = ["CartPole-v1", "--steps", "1e9", "--game.workers", 4, "--out", "run", "--json"]
    with start("train", *words) as process:
        wait_until(lambda: Path("run/episodes.csv").exists() and rows("run/episodes.csv"))
        workers = psutil.Process(process.pid).children()
        for each in (process, *workers):  # as a job scheduler does
            each.send_signal(number)
        out, err = process.communicate(timeout=60)
    assert (process.returncode, len(workers)) == (128 + number, 4)
    assert '"status": "interrupted"' in out
    assert "Traceback" not in err
    assert err.splitlines()[-1] == "Next: playfield resume run"
    assert has_trained("run")
    assert all_gone(workers)


@pytest.mark.slow
def test_a_worker_stuck_in_a_game_dies_with_its_parent():
    with start("train", f"{PROBES}:Faulty", "--game.arg", "fault=hang", "--out", "run") as process:
        wait_until(Path("run/agent.safetensors").exists)
        time.sleep(0.5)
        workers = psutil.Process(process.pid).children()
        process.kill()
    assert workers
    wait_until(partial(all_gone, workers), 10)


def test_ctrl_c_in_python_saves_and_then_reaches_the_program():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    with pytest.raises(KeyboardInterrupt):
        quick_train("cartpole", out="run", callback=lambda _: signal.raise_signal(signal.SIGINT))
    assert playfield.load("run").steps == 64


def test_a_callback_that_raises_leaves_no_worker_and_loses_nothing():
    with pytest.raises(ZeroDivisionError):
        quick_train(
            "CartPole-v1", out="run", game_settings={"workers": 3}, callback=lambda _: 1 / 0
        )
    assert not psutil.Process().children()
    assert playfield.load("run").steps == 64


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("raise", "ZeroDivisionError('the dragon ate the board')"),
        ("exit", "worker 0, exited with code 3"),
        ("hang", "no answer for 2 seconds"),
        ("nan", "observation 'obs' held NaN"),
        ("nan reward", "reward was NaN"),
        ("shape", "shape (5,), not (1,)"),
        ("hang in reset", "no answer for 2 seconds"),
    ],
)
def test_a_faulty_game_is_named_with_its_copy_and_step_and_the_run_resumes(
    cli, tmp_path, fault, message
):
    (flag := tmp_path / "broken").touch()
    game = [f"{PROBES}:Faulty", "--game.timeout", 2]
    arguments = [
        word
        for pair in (f"fault={fault}", "at=50", f"flag={flag}")
        for word in ("--game.arg", pair)
    ]
    failed = cli("train", *game, *arguments, *SMALL, "--steps", 400, "--out", "run", "--json")
    assert (failed.status, failed.json["status"]) == (1, "failed")
    assert message in failed.err
    assert "Copy 0 of" in failed.err
    assert ("step 0" if "reset" in fault else "at its step 50") in failed.err
    assert ('probes.py", line' in failed.err) == (fault == "raise")
    assert "playfield/games" not in failed.err
    flag.unlink()
    assert cli("resume", "run", "--trust-code", "--json").json["status"] == "finished"


def test_the_right_copy_is_named_in_a_later_worker():
    class Picky(probes.Counter):
        def step(self, action):
            if action:
                raise SystemExit(4)
            return super().step(action)

    with ruled(Picky, 4, workers=2) as game:
        reset(game)
        with pytest.raises(
            playfield.PlayfieldError, match=r"Copy 3 .* step 1: it exited with code 4"
        ):
            step(game, [0, 0, 0, 1])


def damage(path):
    path.write_bytes(path.read_bytes()[:-9] + b"scribbled")


def test_a_damaged_checkpoint_falls_back_to_the_one_before(warnings):
    quick_train("cartpole", out="run", checkpoint_seconds=0)
    older, newest = sorted(Path("run/checkpoints").iterdir())
    damage(newest)
    playfield.resume("run")
    assert newest.name in warnings()
    assert f"Falling back to {older.name}" in warnings()
    assert_same_runs("run", quick_train("cartpole", out="whole").path)


def test_a_damaged_checkpoint_is_not_one_of_the_two_kept():
    def damage_the_second(now):
        if now.steps == 192:
            damage(now.path / "checkpoints/000000000128.safetensors")

    quick_train("cartpole", 192, out="run", checkpoint_seconds=0, callback=damage_the_second)
    assert sorted(int(path.stem) for path in Path("run/checkpoints").iterdir()) == [64, 192]


def test_a_run_with_no_good_checkpoint_is_never_wiped():
    quick_train("cartpole", out="run")
    before = rows("run/episodes.csv")
    for harm in (damage, Path.unlink):
        for path in Path("run/checkpoints").iterdir():
            harm(path)
        with pytest.raises(playfield.PlayfieldError, match="--init run"):
            playfield.resume("run")
    assert rows("run/episodes.csv") == before


def test_a_full_disk_costs_no_checkpoint(monkeypatch):
    def half_written(path, data):
        with path.open("wb") as file:
            file.write(data[:100])
        raise OSError(errno.ENOSPC, "No space left on device")

    def fill_the_disk(now):
        if now.steps == 192:
            patch.setattr(Path, "write_bytes", half_written)

    with (
        monkeypatch.context() as patch,
        pytest.raises(playfield.PlayfieldError, match="No space left"),
    ):
        quick_train("cartpole", out="run", checkpoint_seconds=0, callback=fill_the_disk)
    assert [int(path.stem) for path in sorted(Path("run/checkpoints").iterdir())] == [64, 128]
    playfield.resume("run")
    assert_same_runs("run", quick_train("cartpole", out="whole").path)


def test_logs_and_the_new_checkpoint_are_synced_before_an_old_one_goes(monkeypatch):
    events, unlink = [], Path.unlink
    monkeypatch.setattr(
        os, "fsync", lambda fd: events.append(Path(f"/proc/self/fd/{fd}").readlink().name)
    )
    monkeypatch.setattr(
        Path, "unlink", lambda path, **k: (events.append(f"-{path.name}"), unlink(path, **k))
    )
    quick_train("cartpole", 128, checkpoint_seconds=0)
    events = [event for event in events if not event.startswith("-.")]
    gone = events.index("-000000000000.safetensors")
    assert events[gone - 4 : gone] == [
        "episodes.csv",
        "metrics.csv",
        ".000000000128.safetensors.partial",
        "checkpoints",
    ]


def test_two_processes_cannot_write_one_run():
    def intrude(now):
        with start("resume", now.path) as other:
            assert "Another process is writing" in other.communicate()[1]
        assert other.returncode == 2
        return False

    assert quick_train("cartpole", callback=intrude).status == "stopped"


def test_a_run_cannot_go_on_with_other_settings(cli):
    quick_train("cartpole", out="run", game_settings=HERE)
    before = Path("run/config.toml").read_text()
    for words in (["--algo.gamma", 0.5], ["--seed", 9], ["--game.copies", 2]):
        refused = cli("train", "cartpole", "--out", "run", "--resume", *words)
        assert (refused.status, f"was started with {words[0]}" in refused.err) == (2, True)
    assert Path("run/config.toml").read_text() == before
