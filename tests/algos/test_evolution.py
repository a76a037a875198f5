import subprocess
import sys
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

import playfield
from playfield.algos.evolution.genetic import GA
from playfield.algos.evolution.genomes import Decoder, Genome
from playfield.algos.evolution.maths import centred_ranks, novelty
from playfield.algos.evolution.settings import ESSettings, GASettings, NoveltySettings
from playfield.algos.evolution.strategies import ES, NoveltyAndReward, NoveltySearch
from playfield.core.game import GameSpec
from playfield.games.settings import ViewSettings
from playfield.games.transforms.view import View
from playfield.nets.flat import BatchedForward, FlatNetwork
from playfield.nets.settings import FlatNetworkSettings
from playfield.policies.agent_file import AgentFile
from tests import probes
from tests.helpers import HERE, assert_same_runs, rows, weights

SMALL = {
    "game_settings": {"copies": 8},
    "algo_settings": {"population": 24, "trials": 2},
    "seed": 0,
}


def bowl(theta):
    return -float(np.square(theta - 1).sum())


def evolve(method, settings, fitness, generations, size=10, start=0.0):
    """Each behaviour is the weights themselves."""
    decoder = Decoder(size, settings.sigma, lambda noise: noise)
    strategy = method(
        settings, decoder, 0, None if start is None else np.full(size, start, np.float32)
    )
    history = []
    while strategy.metrics.get("generation", 0) < generations:
        asked = strategy.ask()
        members = [decoder.decode(member, asked.parent) for member in asked.members]
        strategy.tell(np.array(list(map(fitness, members))), [member[None] for member in members])
        history.append(strategy.champion()[0])
    return strategy, history


def test_es_finds_the_bottom_of_a_bowl_whatever_its_scale_and_ignores_a_flat_one():
    settings = ESSettings(population=50, decay=0)
    found = evolve(ES, settings, bowl, 300)[1][-1]
    assert np.linalg.norm(found - 1) < 0.05
    assert np.array_equal(
        evolve(ES, settings, lambda theta: 3 * bowl(theta) + 7, 300)[1][-1], found
    )
    assert not evolve(ES, settings, lambda _: 5, 20)[1][-1].any()


@given(st.lists(st.integers(-3, 3), min_size=2, max_size=20))
def test_ranks_are_centred_and_ties_share_theirs(values):
    values = np.array(values)
    ranks = centred_ranks(values)
    assert ranks.sum() == pytest.approx(0, abs=1e-9)
    assert np.array_equal(np.sign(ranks[:, None] - ranks), np.sign(values[:, None] - values))
    assert centred_ranks(np.array([5, 1, 5])).tolist() == [0.25, -0.5, 0.25]


def test_the_ga_finds_it_too_and_its_elite_never_worsens():
    settings = GASettings(population=50, parents=5, sigma=0.05)
    history = evolve(GA, settings, bowl, 100, start=None)[1]
    assert np.linalg.norm(history[-1] - 1) < 0.2
    assert list(map(bowl, history)) == sorted(map(bowl, history))
    control, _ = evolve(GA, replace(settings, parents=0), bowl, 10, start=None)
    assert len(control.champion()[1]["seeds"]) == 1


def test_a_genome_decodes_to_the_same_bytes_in_a_new_process_and_from_any_cache():
    code = (
        "import zlib; from playfield.algos.evolution.genomes import *\n"
        "print(zlib.crc32(Decoder(99, 0.1, lambda x: x).decode(Genome((1, 2, 3, 4))).tobytes()))"
    )
    decoder = Decoder(99, 0.1, lambda noise: noise)
    for chain in [(1, 2, 9), (1, 2, 3, 9), (1, 2, 3, 4)]:
        decoded = decoder.decode(Genome(chain))
    assert zlib.crc32(decoded.tobytes()) == int(
        subprocess.check_output([sys.executable, "-c", code])
    )


def test_a_ga_agent_holds_the_genome_that_rebuilds_it():
    run = playfield.train("cartpole", "ga", steps=20_000, cores=1, **SMALL).path
    genome, network = (
        AgentFile.read(run / "agent.safetensors").policy["genome"],
        playfield.load(run)._policy.network,
    )
    rebuilt = Decoder(network.size, genome["sigma"], network.first_weights).decode(
        Genome(tuple(genome["seeds"]))
    )
    assert np.array_equal(rebuilt, weights(run)["evolved"])
    assert "RandomState" in genome["generator"]


def test_novelty_is_the_mean_distance_to_the_nearest():
    archive = [np.array([[x]]) for x in (0, 1, 3, 10)]
    assert [novelty([np.array([[2]])], archive, k)[0] for k in (2, 3, 9)] == [1, 4 / 3, 3]
    short, long = np.array([[1], [2]]), np.array([[1], [2], [5], [6]])
    assert novelty([short], [long], 1) == novelty([long], [short], 1) == 5
    assert novelty([short], [short + 1, long], 1) == pytest.approx(2**0.5)


@pytest.mark.parametrize("method", [NoveltySearch, NoveltyAndReward])
def test_novelty_moves_where_there_is_no_reward_and_hands_back_the_best_return(method):
    search, history = evolve(
        method, NoveltySettings(population=20, agents=1, decay=0), lambda _: 0, 200, 2, None
    )
    state = search.state()
    assert np.linalg.norm(state["climbers"][0]["weights"] - history[0]) > 0.5
    assert len(state["archive"]) == 201  # no perturbed copy is in it
    assert np.array_equal(history[-1], history[0])


def test_nsr_es_ranks_novelty_and_return_apart():
    search, _ = evolve(NoveltyAndReward, NoveltySettings(population=2, agents=1), lambda _: 0, 1, 1)
    behaviours = [np.array([[x]]) for x in (100, 200, 300, 400, 500, 600)]
    assert search._utility(np.array([5e6, 1, 2, 3, 4, 5]), behaviours) == pytest.approx(
        [0, -0.4, -0.2, 0, 0.2, 0.4]
    )


def picture_network():
    seen = spaces.Dict(
        picture=spaces.Box(0, 255, (24, 24, 3), np.uint8), speed=spaces.Box(-1, 1, (2,))
    )
    view = View(
        ViewSettings(), GameSpec(name="", observation_space=seen, action_space=spaces.Discrete(4))
    )
    rng = np.random.default_rng(0)
    reference = {"picture": rng.integers(256, size=(128, 3, 24, 24), dtype=np.uint8)}
    reference["speed"] = rng.random((128, 2), np.float32)
    network = FlatNetwork(view, FlatNetworkSettings(channels=(4, 4), hidden=(8,)), reference)
    return network, rng.normal(0, 0.3, (3, network.size)).astype(np.float32)


def test_with_virtual_batch_norm_an_output_does_not_depend_on_its_batch():
    network, members = picture_network()
    seen = {name: part[:3] for name, part in network.reference.items()}
    together = BatchedForward(network, members).outputs(seen)
    for i in range(3):
        alone = BatchedForward(network, members[i : i + 1])
        assert np.array_equal(
            alone.outputs({k: x[i : i + 1] for k, x in seen.items()})[0], together[i]
        )
        assert np.array_equal(alone.outputs(seen)[i], together[i])


def test_each_members_reference_activations_are_normalised():
    network, members = picture_network()
    hidden, last = network.layers[-2:]
    members[:, last.start - 2 * hidden.outputs : last.start] = [10] * 8 + [
        0
    ] * 8  # clear of the ReLU
    members[:, last.start :] = np.concatenate([np.eye(8, 4).ravel(), [-10] * 4, [0] * 4])
    for member in members:
        outputs = BatchedForward(network, member[None]).outputs(network.reference)
        assert outputs.mean(axis=0) == pytest.approx(0, abs=1e-4)
        assert outputs.std(axis=0) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("algo", ["es", "ga"])
def test_it_solves_cartpole(algo):
    run = playfield.train("cartpole", algo, steps=3e6, seed=0, cores=1)
    assert playfield.evaluate(run.path).mean >= 475


@pytest.mark.parametrize("algo", ["es", "ga", "nsr-es"])
def test_neither_cores_nor_a_stop_in_mid_generation_change_the_result(algo):
    def train(out, **options):
        return playfield.train("cartpole", algo, steps=8000, out=out, **SMALL, **options).path

    broken = train("broken", cores=2, callback=lambda now: now.episodes < 40)
    playfield.resume(broken, cores=1)
    assert_same_runs(broken, train("whole", cores=2))


@pytest.mark.parametrize(
    ("game", "algo", "options"),
    [
        ("frostbite", "ns-es", {}),
        ("Pendulum-v1", "es", {}),
        ("connect-four", "ga", {"opponents": ["search:1"]}),
        ("cleaner", "nsr-es", {}),
        (probes.Everything, "es", {}),
    ],
)
def test_any_game_evolves_an_ordinary_agent(game, algo, options):
    settings = {"population": 4, "trials": 1, "cutoff": 40}
    options |= {"game_settings": {"copies": 2, **HERE}, "algo_settings": settings}
    run = playfield.train(game, algo, episodes=16, seed=0, cores=1, **options).path
    assert float(rows(run / "metrics.csv")[-1]["generation"]) >= 1
    result = playfield.evaluate(run, game, episodes=2, game_settings={"max_steps": 20, **HERE})
    assert min(result.lengths) > 0


def test_the_user_can_describe_behaviour_and_a_run_that_did_needs_trust(cli):
    Path("mine.py").write_text("def height(obs):\n    return [1000 * obs[1]]\n")
    flags = ["--steps", 40_000, "--game.behaviour", "mine.py:height", "--out", "run", "--cores", 1]
    assert cli("train", "maze", *flags, "--seed", 0).status == 0
    assert float(rows("run/metrics.csv")[-1]["novelty"]) > 100
    assert "--trust-code" in cli("resume", "run").err


def test_a_folder_of_agents_on_three_levels_gives_one_table_in_parallel(cli, monkeypatch):
    monkeypatch.setattr("playfield.api.panel._WORTH_WORKERS_SECONDS", 0)
    levels = ["test-02", "test-04", "test-08"]
    for algo in ("es", "ga"):
        settings = {"population": 4, "trials": 1, "cutoff": 20}
        options = {"game_settings": {"copies": 4, "max_steps": 30}, "algo_settings": settings}
        playfield.train(
            "runner", algo, steps=600, levels=levels, out=f"all/{algo}", cores=1, **options
        )
    words = ["eval", "all", "--levels", *levels, "--episodes", 2]
    results = cli(*words, "--json").json["results"]
    assert [(row["agent"], row["level"]) for row in results] == [
        (f"all/{a}", x) for a in ("es", "ga") for x in levels
    ]
    assert results == cli(*words, "--json", "--cores", 1).json["results"]
    assert "progress" in cli(*words, "--cores", 1).out
