"""AlphaZero against its judges. Each part trains with no flags but `--minutes`, unless given a run.

`pons` needs the solver bitbully, which is AGPL and so no dependency, and Pascal Pons's six files of
test positions, as AlphaZero.jl has them in games/connect-four/benchmark.
"""

import argparse
import functools
import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

import playfield
from benchmarks import measure
from playfield.core.policy import Decision, Sight
from playfield.core.spaces import ROOT
from playfield.nets.actor_critic import ActorCritic

SETS = ("L1_R1", "L2_R1", "L3_R1", "L1_R2", "L2_R2", "L1_R3")


def _board(moves: list[int]) -> np.ndarray:
    planes = np.zeros((2, 6, 7), np.int8)
    for ply, column in enumerate(moves):
        planes[(len(moves) - ply) % 2, 5 - planes[:, :, column].sum(), column] = 1
    return planes


@functools.cache
def _labelled(folder: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The boards, and whether each move wins, draws or loses. The solver's answers are kept."""
    lines = (folder / f"Test_{name}").read_text().splitlines()
    games = [[int(column) - 1 for column in line.split()[0]] for line in lines]
    if not (kept := Path(".venv", f"pons-{name}.npy")).exists():
        import bitbully

        solver, outcomes = bitbully.BitBully(), np.full((len(games), 7), -2)
        for row, moves in zip(outcomes, games, strict=True):
            for column, score in solver.score_all_moves(bitbully.Board(moves)).items():
                row[column] = np.sign(score)
        kept.parent.mkdir(exist_ok=True)
        np.save(kept, outcomes)
    return np.array([_board(moves) for moves in games]), np.load(kept)


def mistakes(policy, folder: Path, every: int = 1) -> dict[str, float]:
    """In percent. A mistake is a move whose outcome is worse than the best one's."""
    found = {}
    for name in SETS:
        boards, outcomes = (x[::every] for x in _labelled(folder, name))
        everyone, zeros = np.ones(len(boards), bool), np.zeros(len(boards), int)
        sight = Sight(
            obs={ROOT: boards},
            legal=outcomes > -2,
            fresh=everyone,
            playing=everyone,
            reward=zeros,
            seat=zeros,
            random=None,
        )
        moves = policy.act(sight, policy.start(len(boards))).actions
        wrong = np.take_along_axis(outcomes, moves, axis=1)[:, 0] < outcomes.max(axis=1)
        found[name] = round(100 * float(wrong.mean()), 1)
    return found | {"mean": round(float(np.mean(list(found.values()))), 2)}


def pons(run: Path, arguments: argparse.Namespace) -> dict:
    policy = playfield.load(run)._policy
    torch.manual_seed(0)
    players = {
        "600 simulations": policy,
        "bare network": replace(policy, simulations=0),
        "untrained search": replace(
            policy, network=ActorCritic(policy.view, policy.network.settings)
        ),
    }
    found = {name: mistakes(player, arguments.pons) for name, player in players.items()}
    result = playfield.evaluate(
        run, opponents=["search"], episodes=200, game_settings={"arg": {"opening": 2}}
    )
    return found | {"against search": result.metrics}


def against_negamax(run: Path, arguments: argparse.Namespace) -> dict:
    """The export, in Kaggle's own engine, which `make .venv/kaggle` installs apart."""
    sys.path.append(".venv/kaggle")
    from kaggle_environments import make

    measure.command("export", run, "--format", "kaggle", "--out", file := str(run / "main.py"))
    results, bank = [], 60.0
    for seat in np.arange(arguments.games) % 2:
        last = make("connectx").run(np.roll([file, "negamax"], seat).tolist())[-1][seat]
        assert last.status == "DONE", last
        results.append(last.reward)
        bank = min(bank, last.observation["remainingOverageTime"])
    return {"wins": results.count(1), "games": len(results), "least time in the bank": bank}


class SpielBot:
    """OpenSpiel's own MCTS, with one random playout for each of 1,000 simulations."""

    def __init__(self, name: str) -> None:
        import pyspiel

        self._game = pyspiel.load_game(name.removeprefix("openspiel:"))
        playouts = pyspiel.RandomRolloutEvaluator(1, 0)
        self._bot = pyspiel.MCTSBot(self._game, playouts, 2.0, 1000, 1000, True, 0, False)

    def start(self, rows: int) -> dict:
        return {}

    def act(self, sight: Sight, memory: dict) -> Decision:
        actions = np.zeros((len(sight.playing), 1), np.int64)
        for row in np.flatnonzero(sight.playing):
            handle, state = sight.machine(row), self._game.new_initial_state()
            (moves,) = handle.game.save(np.array([handle.copy]))["moves"]
            for by_seat in np.frombuffer(moves, np.int64).reshape(-1, 2):
                state.apply_action(by_seat[state.current_player()])
            actions[row] = self._bot.step(state)
        return Decision(actions, memory)


def _record(game: str, run: Path, rival: object, games: int) -> dict:
    ours = playfield.match(game, [run, rival], games=games).agents[0]
    return {"wins": ours.wins, "draws": ours.draws, "losses": ours.losses}


def against_the_bot(run: Path, arguments: argparse.Namespace) -> dict:
    return _record(arguments.game, run, SpielBot(arguments.game), arguments.games)


def against_ppo(run: Path, arguments: argparse.Namespace) -> dict:
    if not (rival := run / "rival").exists():
        words = arguments.game, "--algo", "ppo", "--seed", 0, "--minutes", arguments.minutes
        with measure.train(*words, keep=rival):
            pass
    return _record(arguments.game, run, rival, arguments.games)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", help="connect-four, openspiel:NAME or FILE.py:NAME")
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--run", type=Path, help="is trained, unless it exists")
    parser.add_argument("--games", type=int, default=40)
    parser.add_argument("--pons", type=Path, help="the folder of the test positions")
    parser.add_argument("--kaggle", action="store_true", help="play the export in Kaggle's engine")
    given = parser.parse_args()
    judge = against_the_bot if given.game.startswith("openspiel:") else against_ppo
    judge = pons if given.game == "connect-four" else judge
    judge = against_negamax if given.kaggle else judge
    if given.run and given.run.exists():
        print(json.dumps(judge(given.run, given)))
    else:
        words = given.game, "--algo", "alphazero", "--seed", 0, "--minutes", given.minutes
        with measure.train(*words, keep=given.run) as trained:
            figures = {"steps": trained.steps, "seconds": trained.wall_seconds}
            print(json.dumps(figures | judge(trained.run, given)))
