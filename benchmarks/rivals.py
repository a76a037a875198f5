"""Self-play, with no options but the learner and the seed."""

from benchmarks import measure
from tests.algos.test_self_play import losses

OPENING = ("--game.arg", "opening=2")


def _wins(training: measure.Training, games: int, opponent: str, *flags: str) -> str:
    return f"{training.evaluate(games, '--opponents', opponent, *flags)['metrics']['wins']:.1%}"


def tictactoe() -> None:
    for algo in ("ppo", "qtable", "dqn"):
        with measure.train("tictactoe", "--algo", algo, "--seed", 0) as training:
            lost = training.evaluate(2000, "--opponents", "perfect")["scores"].count(-1)
            walks = [losses(training.run, seat) for seat in (0, 1)]
        print(
            f"{algo}: {training.wall_seconds:.0f} s, losing lines {walks}, lost to perfect {lost}"
        )


def connect_four() -> None:
    with measure.train("connect-four", "--algo", "ppo", "--seed", 0) as training:
        wins = {rival: _wins(training, 1000, rival, *OPENING) for rival in ("random", "search")}
    print(f"{training.wall_seconds:.0f} s, wins {wins}")


def battle_royale() -> None:
    with measure.train("battle-royale", "--seed", 0) as training:
        print(f"{training.wall_seconds:.0f} s, wins {_wins(training, 400, 'random')}")


def pettingzoo() -> None:
    for name in ("classic/tictactoe_v3", "butterfly/knights_archers_zombies_v11"):
        with measure.train(game := f"pettingzoo:{name}", "--steps", "60k", "--seed", 0) as training:
            others = [] if "classic" in name else ["--opponents", str(training.run)]  # its team
            ours, random = (
                training.evaluate(200, *others),
                measure.evaluate("random", 200, "--game", game),
            )
        print(f"{name}: {measure.interval(ours)} against random's {measure.interval(random)}")


if __name__ == "__main__":
    measure.run_parts(__doc__, tictactoe, connect_four, battle_royale, pettingzoo)
