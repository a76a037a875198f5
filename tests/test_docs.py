"""Every command and every piece of Python in the README and the docs, with tiny budgets."""

import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import tomllib
from contextlib import ExitStack
from pathlib import Path

import pytest

import playfield
from playfield.ui.window import Window
from tests.helpers import PLAYFIELD, REPOSITORY, free_port, torchrun

PAGES = sorted([*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/*.md")])
SHORT = "--game.max-steps 12"
TINY = f"--steps 128 --game.copies 2 {SHORT} --cores 1"
# By how a command starts, the flags that are added to it. The last of a flag wins.
ADDED = {
    "train racing --algo level-generator": f"{TINY} --algo.tracks 2 --algo.predictor-steps 1",
    "train remote:": "--steps 128",
    "train frostbite": f"{TINY} --algo.population 4 --algo.parents 2 --algo.contenders 2",
    "train montezuma-revenge --demos": f"{TINY} --algo.clone-updates 2",
    "train cartpole --demos": f"{TINY} --algo.clone-updates 2",
    "train": TINY,
    "resume": "--steps 256 --cores 1",
    "eval": f"--episodes 1 {SHORT} --cores 1",
    "watch runs/pong-play": "",
    "watch runs/route": "",
    "watch": f"--episodes 1 {SHORT}",
    "play": f"--episodes 1 {SHORT}",
    "teach": f"--steps 4 {SHORT}",
    "report": "--episodes 2",
    "match": "--games 4 --cores 1",
    "sweep cartpole": f"{TINY} --seeds 1 --trials 2",
    "sweep atari-5": f"{TINY} --eval-episodes 1",
    "sweep": f"{TINY} --seeds 1",
    "contest serve": f"--steps 100 {SHORT}",
    "contest score": "--steps 64 --levels test-01 --cores 1",
}
NEEDS_A_ROM = "playfield train retro:sonic --levels train"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def with_blocks(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def shrunk(words):
    added = next((flags for start, flags in ADDED.items() if " ".join(words).startswith(start)), "")
    return [*words, *added.split()]


class Reader:
    """Follows one page, from top to bottom."""

    def __init__(self, cli, background):
        self.cli, self.background, self.port = cli, background, free_port()

    def follow(self, line):
        line = line.replace("10.0.0.1", "127.0.0.1").replace("8786", str(self.port))
        program, *words = shlex.split(line.replace("~/", ""), comments=True)
        program = program.removeprefix(".venv/bin/")
        if line == NEEDS_A_ROM:
            assert "import-roms" in self.cli(*words).err
        else:
            getattr(self, program)(words)

    def playfield(self, words):
        for run in re.findall(r"runs/pong-(ppo|dqn)-001", " ".join(words)):
            if not Path(f"runs/pong-{run}-001").exists():
                self.playfield(["train", "pong", "--algo", run])
        if words[-1] == "&":
            return self.leave_running([*PLAYFIELD, *shrunk(words[:-1])])
        outcome = self.cli(*shrunk(words))
        assert outcome.status == 0, (words, outcome.err)

    def leave_running(self, words):
        process = self.background.enter_context(subprocess.Popen(words))
        self.background.callback(process.kill)

    def dask(self, words):
        if words[0] == "worker":
            words += ["--nworkers", "1", "--no-nanny", "--host", "127.0.0.1"]
        words += ["--port", str(self.port)] * (words[0] == "scheduler")
        quiet = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        self.leave_running([Path(sys.executable).with_name("dask"), *words, *quiet])

    def torchrun(self, words):
        assert words[:4] == ["--nproc-per-node", "2", "-m", "playfield"]
        with torchrun("-m", "playfield", *shrunk(words[4:])) as process:
            assert process.wait() == 0

    def python(self, words):
        subprocess.run([sys.executable, *words], check=True)

    def make(self, words):
        """These install packages, and one of them is this test, so their recipes are only read."""
        subprocess.run(["make", "--dry-run", "--directory", REPOSITORY, *words], check=True)

    def python3(self, words):
        """Like `pip`, it only installs."""
        assert words[:3] == ["-m", "venv", ".venv"]

    def pip(self, words):
        project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
        (extras,) = re.findall(r"\[(.*)\]", words[1])
        assert set(extras.split(",")) <= project["optional-dependencies"].keys()

    def source(self, words):
        assert words == [".venv/bin/activate"]


@pytest.fixture
def _a_checkout_with_a_rom_and_a_window(monkeypatch):
    import stable_retro

    shutil.copytree(REPOSITORY / "examples", "examples")
    shutil.copytree(Path(stable_retro.data.path()) / "stable/Airstriker-Genesis-v0", "my-roms")
    monkeypatch.setenv("PLAYFIELD_ROMS", os.fspath(Path("roms").resolve()))
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    draw, drawn = Window.draw, []

    def draw_then_quit(window, *arguments):
        draw(window, *arguments)
        drawn.append(window)
        pygame = window._pygame
        if drawn.count(window) == 2:  # a real-time game waits for a key
            pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=pygame.K_1))
        if drawn.count(window) == 30:
            pygame.event.post(pygame.event.Event(pygame.QUIT))

    monkeypatch.setattr(Window, "draw", draw_then_quit)
    yield
    stable_retro.data.Integrations.clear_custom_paths()


@with_blocks("sh")
@pytest.mark.usefixtures("_a_checkout_with_a_rom_and_a_window")
def test_every_command_runs(page, cli):
    with ExitStack() as background:
        reader = Reader(cli, background)
        for name, code in re.findall(
            r"^```python\n# (\w+\.py)\n(.*?)^```", page.read_text(), re.M | re.S
        ):
            Path(name).write_text(code)
        for line in "".join(blocks(page, "sh")).splitlines():
            reader.follow(line)


@with_blocks("python")
def test_every_piece_of_python_runs(page, monkeypatch):
    train = playfield.train
    monkeypatch.setattr(playfield, "train", lambda *a, **k: train(*a, **k | {"steps": 256}))
    for block in blocks(page, "python"):
        exec(block, {})


@with_blocks("toml")
def test_every_config_file_trains(page, cli):
    for block in blocks(page, "toml"):
        Path("config.toml").write_text(block)
        flags = [*TINY.split(), "--algo.rollout", 8, "--steps", 16]
        assert cli("train", "--config", "config.toml", *flags).status == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_settings_reference_is_that_of_the_code():
    script = runpy.run_path(str(REPOSITORY / ".ci/settings_reference.py"))
    assert script["PAGE"].read_text() == script["page"](), "Run python .ci/settings_reference.py"
