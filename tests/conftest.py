import json
import logging
from dataclasses import dataclass

import psutil
import pytest
from hypothesis import HealthCheck, settings

from playfield.cli.main import main

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=50,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
pytest.register_assert_rewrite("tests.helpers")


@pytest.fixture(autouse=True)
def _in_a_new_folder_and_leaving_no_process(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DISPLAY", raising=False)
    yield
    left = psutil.Process().children(recursive=True)
    for process in left:
        process.kill()
    assert not left


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """Run a command in this process."""

    def run(*words):
        status = main([str(word) for word in words])
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def warnings(caplog):
    return lambda: " ".join(r.getMessage() for r in caplog.records if r.levelno >= logging.WARNING)
