"""The two clients, behind one face. Each reads its own environment variables."""

import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

_LONGEST_PARAMETER = 6000


class Service(Protocol):
    run_id: str

    def __init__(self, run: Path, run_id: str, settings: Mapping[str, Any]) -> None:
        """Goes on with the service's run of that id, if one is given."""

    def log(self, step: int, metrics: Mapping[str, float]) -> None: ...

    def add_video(self, path: Path) -> None: ...

    def finish(self, status: str) -> None: ...


class WeightsAndBiases:
    def __init__(self, run: Path, run_id: str, settings: Mapping[str, Any]) -> None:
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")  # nobody asked for that connection
        import wandb

        self._video = wandb.Video
        self._run = wandb.init(
            id=run_id or None,
            resume="allow",
            project=os.environ.get("WANDB_PROJECT", "playfield"),
            name=os.environ.get("WANDB_NAME", run.resolve().name),
            dir=os.environ.get("WANDB_DIR", run),
            settings=wandb.Settings(console="off", quiet=True, reinit="create_new"),
        )
        self._run.config.update(dict(settings), allow_val_change=True)
        self.run_id: str = self._run.id

    def log(self, step: int, metrics: Mapping[str, float]) -> None:
        if step >= self._run.step:  # after a kill, it has had the steps since the checkpoint
            self._run.log(dict(metrics), step=step)

    def add_video(self, path: Path) -> None:
        self._run.log({"video": self._video(str(path), format="mp4")})

    def finish(self, status: str) -> None:
        self._run.finish(exit_code=int(status == "failed"))


class MLflow:
    def __init__(self, run: Path, run_id: str, settings: Mapping[str, Any]) -> None:
        os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")  # nobody asked for that either
        import mlflow

        self._client = client = mlflow.MlflowClient()
        self._entities = mlflow.entities
        self.run_id: str = run_id or os.environ.get("MLFLOW_RUN_ID", "")
        if not self.run_id:
            self.run_id = client.create_run(
                self._experiment(), run_name=run.resolve().name
            ).info.run_id
        client.update_run(self.run_id, "RUNNING")
        known = client.get_run(self.run_id).data.params  # which can never be changed
        texts = {key: str(value)[:_LONGEST_PARAMETER] for key, value in settings.items()}
        new = [mlflow.entities.Param(key, text) for key, text in texts.items() if key not in known]
        client.log_batch(self.run_id, params=new)
        for key in (key for key, text in texts.items() if known.get(key, text) != text):
            client.set_tag(self.run_id, f"resumed with {key}", texts[key])

    def _experiment(self) -> Any:
        if chosen := os.environ.get("MLFLOW_EXPERIMENT_ID"):
            return chosen
        name = os.environ.get("MLFLOW_EXPERIMENT_NAME", "playfield")
        found = self._client.get_experiment_by_name(name)
        return found.experiment_id if found else self._client.create_experiment(name)

    def log(self, step: int, metrics: Mapping[str, float]) -> None:
        now = int(1000 * time.time())
        rows = [self._entities.Metric(name, value, now, step) for name, value in metrics.items()]
        self._client.log_batch(self.run_id, metrics=rows)

    def add_video(self, path: Path) -> None:
        self._client.log_artifact(self.run_id, str(path))

    def finish(self, status: str) -> None:
        final = {"failed": "FAILED", "interrupted": "KILLED"}.get(status, "FINISHED")
        self._client.set_terminated(self.run_id, final)


SERVICES: dict[str, type[Service]] = {"wandb": WeightsAndBiases, "mlflow": MLflow}
