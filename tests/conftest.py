import gc
import json
import logging
from dataclasses import dataclass

import psutil
import pytest
from hypothesis import HealthCheck, settings

from playfield.algos.registry import ALGOS
from playfield.atari2600 import libraries
from playfield.cli.main import main
from playfield.games import names
from playfield.policies.user import registered
from playfield.runs import session
from playfield.runs.config import device

gc.set_threshold(50_000, 20)  # or walking torch's and numba's objects takes a tenth of the time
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


@pytest.fixture(autouse=True, scope="session")
def _a_cache_of_our_own(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PLAYFIELD_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def _without_translating_roms(request, monkeypatch):
    """Most tests are over before a translation would be, and the interpreter plays the same."""
    if request.path.parent.name != "atari2600":
        monkeypatch.setattr(libraries.Translation, "_start", lambda _: None)


@pytest.fixture(autouse=True)
def _on_the_cpu_unless_asked(request, monkeypatch):
    """Many tests compare runs to the last bit, which only the CPU promises."""
    if request.path.name != "test_cuda.py":
        monkeypatch.setattr(device, "_cuda_works", lambda: False)
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")  # for commands that run apart


@pytest.fixture(autouse=True)
def _without_the_final_evaluation(request, monkeypatch):
    """Its whole games would take far longer than the few steps that most tests train for."""
    if "evaluates" not in request.keywords:
        monkeypatch.setattr(session.TrainingSession, "_evaluated", lambda _, run, signals: run)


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


@pytest.fixture
def _forgetting_what_was_registered():
    yield
    for name in registered.MAKERS:
        del ALGOS[name]
    registered.MAKERS.clear()
    names._REGISTERED.clear()
