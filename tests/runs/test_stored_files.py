"""What users stored keeps opening, and what others hand them does no harm."""

import copy
import json
import random
import shutil
from pathlib import Path

import numpy as np
import pytest

import playfield
from playfield.games.builtin.registry import BUILT_IN, kernel_of
from playfield.policies.agent_file import AGENT
from playfield.runs.store.checkpoints import CHECKPOINT
from tests.helpers import REPOSITORY, example, quick_train, rows

FIXTURES = REPOSITORY / "tests/fixtures"
JUNK = [None, -1, 10**12, 0.5, "x", [], {}, [[1]], True, np.zeros(3), np.zeros((2, 2), np.uint8)]


def first_actions(run, count):
    """With several seats, the agent plays them all."""
    agent, played = playfield.load(run), ""
    if (kernel := BUILT_IN.get(agent.game) and kernel_of(agent.game)) and kernel.seats > 1:
        env = playfield.make_pettingzoo(agent.game)
        env.reset(seed=0)
        for name in env.agent_iter(count):
            obs, _, terminated, *_ = env.last()
            agent.reset(seed=0, seat=env.possible_agents.index(name))
            env.step(action := None if terminated else agent.act(obs))
            played += "." if terminated else str(action)
        return played
    env = playfield.make_gymnasium(agent.game)
    obs, _ = env.reset(seed=0)
    agent.reset(seed=0)
    while len(played) < count:
        played += "".join(map(str, np.ravel(action := agent.act(obs))))
        obs = env.step(action)[0]
    return played


@pytest.mark.usefixtures("_forgetting_what_was_registered")
@pytest.mark.parametrize("fixture", sorted(FIXTURES.glob("v*")), ids=lambda path: path.name)
def test_a_stored_run_plays_the_same_actions_and_resumes(fixture, warnings, cli):
    """Each fixture is a run of a released format. Never regenerate one."""
    shutil.copytree(fixture, "run")
    if "registered" in fixture.name:
        example("own_learner.py")
    actions, agent = (fixture / "actions.txt").read_text().strip(), playfield.load("run")
    assert first_actions("run", len(actions)) == actions
    result = playfield.evaluate("run", episodes=2, game_settings={"max_steps": 30})
    expected = json.loads((fixture / "scores.json").read_text())
    assert (result.scores, result.lengths) == (
        pytest.approx(expected["scores"], rel=1e-4),
        expected["lengths"],
    )
    before = rows("run/episodes.csv")
    if "tamer" in fixture.name:
        words = ["--coach", "random", "--out", "run", "--steps", agent.steps + 10]
        assert cli("teach", agent.game, *words).status == 0
    else:
        assert playfield.resume("run", steps=agent.steps + 100).status == "finished"
    after = rows("run/episodes.csv")[: len(before)]  # which may have gained empty columns
    assert after == [dict.fromkeys(after[0], "") | row for row in before]
    assert not warnings()


def test_a_stored_sweep_gives_its_table_without_training_again(cli):
    shutil.copytree(FIXTURES / "sweep-v1", "sweep")
    words = (
        "cartpole --algo ppo --seeds 1 --steps 64 --game.copies 4 --algo.hidden 4 --algo.rollout 16"
    )
    (done,) = json.loads(Path("sweep/sweep.json").read_text())["done"].values()
    result = cli("sweep", *words.split(), "--cores", 1, "--out", "sweep", "--json")
    assert str(done["score"]) in result.out
    assert not list(Path("sweep").glob("**/checkpoints"))


def scramble(data, rng):
    at = rng.randrange(min(len(data), rng.choice([8, 2000, len(data)])))
    return rng.choice(
        [
            data[:at],
            data[:at] + rng.randbytes(rng.randint(1, 4)) + data[at + 1 :],
            data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :],
        ]
    )


def spoil(tree, rng):
    """A copy with one entry, at any depth, removed or replaced."""
    node = tree = copy.deepcopy(tree)
    while True:
        key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
        if not (isinstance(node[key], dict | list) and node[key] and rng.random() < 0.8):
            break
        node = node[key]
    if rng.random() < 0.2:
        del node[key]
    else:
        node[key] = rng.choice(JUNK)
    return tree


def refusals(attempts, spoil_file, use):
    """Anything but success or a clear error fails the test."""
    refused = 0
    for seed in range(attempts):
        spoil_file(random.Random(seed))
        try:
            use()
        except playfield.PlayfieldError:
            refused += 1
    return refused


@pytest.fixture
def run():
    return quick_train("CartPole-v1", 64, out="original", algo_settings={"hidden": "4"}).path


def test_fuzzed_agent_files_give_only_clear_errors(run):
    data, tree = (run / "agent.safetensors").read_bytes(), AGENT.read(run / "agent.safetensors")
    path = Path("fuzzed")

    def use():
        playfield.evaluate(path, episodes=1, game_settings={"max_steps": 3})

    assert refusals(300, lambda rng: path.write_bytes(scramble(data, rng)), use) > 290
    assert refusals(400, lambda rng: AGENT.write(path, spoil(tree, rng)), use) > 200


@pytest.mark.slow
def test_fuzzed_checkpoints_give_only_clear_errors(run):
    oldest, newest = sorted((run / "checkpoints").iterdir())
    oldest.unlink()
    data, tree = newest.read_bytes(), CHECKPOINT.read(newest)

    def fresh():
        shutil.rmtree("run", ignore_errors=True)
        return shutil.copytree(run, Path("run")) / "checkpoints" / newest.name

    def use():
        playfield.resume("run", steps=128, callback=lambda _: False)

    assert refusals(60, lambda rng: fresh().write_bytes(scramble(data, rng)), use) > 55
    assert refusals(250, lambda rng: CHECKPOINT.write(fresh(), spoil(tree, rng)), use) > 100


def test_fuzzed_configs_give_only_clear_errors(run):
    data, path = (run / "config.toml").read_bytes(), Path("fuzzed.toml")

    def replace_a_value(rng):
        lines = data.decode().splitlines()
        at = rng.choice([i for i, line in enumerate(lines) if " = " in line])
        value = rng.choice(
            ['"x"', "-1", "1e300", "nan", "[]", "[[1]]", "{a = 1}", "true", "1979-05-27", '""']
        )
        lines[at] = f"{lines[at].split(' = ')[0]} = {value}"
        path.write_text("\n".join(lines))

    def use():
        playfield.train(config=path, callback=lambda _: False)

    assert refusals(100, lambda rng: path.write_bytes(scramble(data, rng)), use) > 50
    assert refusals(300, replace_a_value, use) > 150


def test_sizes_declared_in_an_agent_file_are_checked_before_they_are_allocated(run):
    tree = AGENT.read(run / "agent.safetensors")
    tree["policy"]["network"]["hidden"] = [65_536] * 32
    AGENT.write(Path("huge"), tree)
    with pytest.raises(playfield.PlayfieldError, match="weights do not fit"):
        playfield.load("huge")


@pytest.fixture
def tripwire(tmp_path):
    """A game and a shaping function whose import leaves a file behind."""
    code = "open('imported', 'w').close()\nfrom tests.probes import Counter, shaping\n"
    (tmp_path / "mine.py").write_text(code)
    return tmp_path / "imported"


def test_a_run_or_agent_never_causes_code_to_be_imported(cli, tripwire):
    assert cli("train", "mine.py:Counter", "--steps", 1, "--out", "run").status == 0
    tripwire.unlink()
    for words in (
        ["eval", "run"],
        ["resume", "run"],
        ["watch", "run", "--video", "a.gif"],
        ["train", "--config", "run/config.toml"],
    ):
        refused = cli(*words)
        assert refused.status == 2
        assert "mine.py:Counter" in refused.err
        assert f"playfield {' '.join(words)} --trust-code" in refused.err
    assert playfield.load("run").act(np.zeros(1)) in (0, 1)
    assert not tripwire.exists()
    assert cli("eval", "run", "--game", "mine.py:Counter").status == 0
    assert cli("resume", "run", "--trust-code").status == 0


@pytest.mark.parametrize(
    "game", ['name = "mine:Env-v0"', 'name = "cartpole"\nshaping = "mine.py:shaping"']
)
def test_code_named_only_in_a_config_needs_trust(cli, tripwire, game):
    Path("c.toml").write_text(f"[game]\n{game}")
    assert "--trust-code" in cli("train", "--config", "c.toml").err
    assert not tripwire.exists()
