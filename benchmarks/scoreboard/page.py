"""The scoreboard's tables and picture."""

import re
import statistics
from collections.abc import Iterable
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.scoreboard.entries import PLAYFIELD, SAMPLE_FACTORY, SB3, Entry

Board = dict[str, Entry]

DOCS = Path(__file__).parents[2] / "docs"
SEEDS, MINUTES = range(5), 10
# The first four are RL Zoo's PPO after a million steps.
TARGETS = {
    "breakout": 26,
    "qbert": 748,
    "seaquest": 841,
    "space_invaders": 377,
    "boxing": 50,
    "freeway": 27,
}
USUAL_BARE = 3000
# Worked out from the scores on CleanRL's benchmark pages, and in the Rainbow paper.
_ANCHORS = {"CleanRL's PPO, 10M steps": 65, "DQN, 50M steps": 88}
RIVALLED = ("pong", "breakout", "qbert")
_PEERS = {"sb3": SB3, "sf": SAMPLE_FACTORY}
_COLOURS = {PLAYFIELD: "#0072b2", SB3: "#d55e00", SAMPLE_FACTORY: "#009e73"}
_RUN = "steps | time | steps a second | bare emulator | ratio"
_OWN_GAME = "bare emulator on this game | ratio to that"


def _table(heading: str, rows: Iterable[tuple[object, ...]]) -> str:
    lines = [f"| {' | '.join(map(str, row))} |" for row in rows]
    return "\n".join([f"| {heading} |", "|---" * (heading.count("|") + 1) + "|", *lines])


def _number(score: float | None) -> str:
    return "no game ended" if score is None else f"{score:,.{0 if abs(score) >= 100 else 1}f}"


def _score(entry: Entry) -> str:
    return "{} ({} to {})".format(*map(_number, (entry.score, *entry.ci95)))


def _run(entry: Entry) -> tuple[str, ...]:
    pace = f"{entry.speed:,.0f}", f"{entry.bare:,.0f}", f"{entry.speed / entry.bare:.2f}"
    return f"{entry.steps:,}", f"{entry.seconds:.0f} s", *pace


def _seeds(board: Board, name: str) -> dict[int, Entry]:
    return {seed: board[f"{name}-{seed}"] for seed in SEEDS if f"{name}-{seed}" in board}


def _own_game(entry: Entry) -> tuple[str, ...]:
    bare = entry.bare_on_game
    return (f"{bare:,.0f}", f"{entry.speed / bare:.2f}") if bare else ()


def _by_seed(board: Board, name: str, *first: object) -> list[tuple[object, ...]]:
    runs = _seeds(board, name)
    rows = [(*first, seed, _score(run), *_run(run), *_own_game(run)) for seed, run in runs.items()]
    if len(runs) > 1:
        score, seconds = (
            statistics.median(getattr(entry, key) for entry in runs.values())
            for key in ("score", "seconds")
        )
        middle = (*first, "median", f"**{_number(score)}**", "", f"**{seconds:.0f} s**")
        rows.append(middle + ("",) * (len(rows[0]) - len(middle)))
    return rows


def pong(board: Board) -> str:
    rows = _by_seed(board, "pong", 0) + _by_seed(board, "sticky", 0.25)
    return _table(f"sticky actions | seed | score (95% interval) | {_RUN}", rows)


def games(board: Board) -> str:
    rows = [row for game, aim in TARGETS.items() for row in _by_seed(board, game, f"`{game}`", aim)]
    if not rows:
        return "The scoreboard's six other games have not been run with the current preset."
    return _table(f"game | to beat | seed | score (95% interval) | {_RUN} | {_OWN_GAME}", rows)


def peers(board: Board) -> str:
    rows = []
    for game in RIVALLED:
        for key, name in _PEERS.items():
            if entry := board.get(f"{key}-{game}"):
                reach = f"{entry.steps + entry.speed * (60 * MINUTES - entry.seconds):,.0f}"
                if entry.seconds < 0.95 * 60 * MINUTES:
                    reach += ", extrapolated"
                million = f"{1e6 / entry.speed / 60:.0f} min"
                rows.append((name, f"`{game}`", _number(entry.score), *_run(entry), reach, million))
    return _table(
        f"peer | game | score | {_RUN} | steps in {MINUTES} minutes | "
        "a million steps, extrapolated",
        rows,
    )


def speed(board: Board) -> str:
    rows = []
    for name, peer, title in (
        ("nature", "sb3-pong", "`pong --preset deepmind`"),
        ("cartpole", "sb3-cartpole", "`cartpole`"),
    ):
        if ours := board.get(name):
            theirs = board.get(peer)
            beside = (
                (f"{theirs.speed:,.0f}", f"{ours.speed / theirs.speed:.1f}") if theirs else None
            )
            rows.append((title, f"{ours.speed:,.0f}", f"{ours.bare:,.0f}", *(beside or ("", ""))))
    return _table(f"`playfield train` | steps a second | bare emulator | {SB3} | times that", rows)


def _beside_the_anchors(axes: Axes, entry: Entry) -> None:
    minutes = [at / 60 * entry.bare / USUAL_BARE for at, _ in entry.curve]
    axes.plot(minutes, [score for _, score in entry.curve], ".-", color=_COLOURS[PLAYFIELD], lw=1.4)
    for name, score in _ANCHORS.items():
        axes.axhline(score, color="grey", ls="--", lw=1)
        axes.text(MINUTES, score - 2, name, ha="right", va="top", fontsize="small", color="dimgrey")
    axes.set(title="Atari-3", xlim=(0, MINUTES), ylabel="% of a human, in training")
    axes.set_xlabel(f"minutes a game, with a bare emulator of {USUAL_BARE:,}")
    axes.spines[["top", "right"]].set_visible(False)


def image(board: Board) -> Figure:
    played = ["pong", *(game for game in TARGETS if _seeds(board, game))]
    rows, columns = len(played) // 4 + 1, min(4, len(played) + 1)
    figure = Figure(figsize=(4.2 * columns, 3.3 * rows), layout="constrained")
    panels = list(figure.subplots(rows, columns).flat)
    lines = {}
    for axes, game in zip(panels, played, strict=False):
        runs = [(PLAYFIELD, entry) for entry in _seeds(board, game).values()]
        runs += [
            (name, board[f"{key}-{game}"])
            for key, name in _PEERS.items()
            if f"{key}-{game}" in board
        ]
        for name, entry in runs:
            minutes, scores = [at / 60 for at, _ in entry.curve], [s for _, s in entry.curve]
            (lines[name],) = axes.plot(minutes, scores, ".-", color=_COLOURS[name], ms=2, lw=1.4)
        lines["to beat"] = axes.axhline(TARGETS.get(game, 18), color="grey", ls="--", lw=1)
        axes.set(title=game.replace("_", " ").title(), xlabel="minutes", xlim=(0, MINUTES))
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("score in training")
    panels[0].legend(lines.values(), lines.keys(), loc="center right", frameon=False)
    _beside_the_anchors(panels[len(played)], board["atari-3"])
    for spare in panels[len(played) + 1 :]:
        spare.axis("off")
    return figure


def with_tables(text: str, board: Board) -> str:
    for part in (pong, games, peers, speed):
        begin, end = f"<!-- scoreboard: {part.__name__} -->", "<!-- end -->"
        text = re.sub(f"{begin}.*?{end}", f"{begin}\n{part(board)}\n{end}", text, flags=re.DOTALL)
    return text


def write(board: Board) -> None:
    page = DOCS / "performance.md"
    page.write_text(with_tables(page.read_text(), board))
    image(board).savefig(DOCS / "scoreboard.png", dpi=90)
