"""The real clients, offline and on a local store."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

import playfield
from playfield.runs.tracking import services
from tests.helpers import PLAYFIELD, REPOSITORY, quick_train


@pytest.fixture(autouse=True)
def _local_services(monkeypatch, tmp_path):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/mlflow.db")
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("WANDB_MODE", "offline")
    for name in ("CACHE", "CONFIG", "DATA"):
        monkeypatch.setenv(f"WANDB_{name}_DIR", str(tmp_path / "wandb-home"))


def test_mlflow_gets_settings_metrics_and_a_video_and_goes_on_after_a_resume():
    import mlflow

    quick_train("cartpole", 128, out="run", track="mlflow")
    playfield.resume("run", steps=256)
    client = mlflow.MlflowClient()
    (run,) = client.search_runs([client.get_experiment_by_name("playfield").experiment_id])
    steps = [point.step for point in client.get_metric_history(run.info.run_id, "entropy")]
    assert (run.info.status, run.data.params["algo.rollout"]) == ("FINISHED", "16")
    assert steps == [64, 128, 192, 256]
    assert [file.path for file in client.list_artifacts(run.info.run_id)] == ["final.mp4"]


def test_wandb_gets_the_same():
    words = "train cartpole --steps 128 --game.copies 4 --track wandb --out run --no-evaluate"
    done = subprocess.run([*PLAYFIELD, *words.split()], capture_output=True, text=True, check=True)
    (log,) = Path("run").glob("wandb/offline-*/*.wandb")
    assert json.loads(Path("run/tracking.json").read_text())["run_ids"]["wandb"] in log.name
    assert all(word in log.read_bytes() for word in (b"algo.lr", b"entropy", b".mp4"))
    assert "failed" not in done.stderr


def test_a_service_that_fails_only_warns(monkeypatch, warnings):
    def fail(*_):
        raise ConnectionError("The server is down.")

    monkeypatch.setattr(services.MLflow, "__init__", fail)
    assert quick_train("cartpole", track="mlflow").status == "finished"
    assert "mlflow failed: The server is down. The run goes on" in warnings()


def test_somebody_elses_run_never_connects_by_itself(monkeypatch, caplog):
    """The stored file is of version 1."""
    monkeypatch.setattr(services.MLflow, "__init__", lambda *_: pytest.fail("it connected"))
    run = quick_train("cartpole", 64).path
    shutil.copy(REPOSITORY / "tests/fixtures/tracking-v1.json", run / "tracking.json")
    caplog.set_level("INFO")
    playfield.resume(run, steps=128)
    assert "add --track mlflow" in caplog.text
    assert not Path("mlflow.db").exists()
