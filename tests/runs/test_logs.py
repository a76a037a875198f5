"""Logs that people and spreadsheets have saved again."""

import csv
import io
import shutil
import tracemalloc
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from gymnasium.spaces import Discrete
from hypothesis import given
from hypothesis import strategies as st

import playfield
from playfield.core.game import EpisodeResults, GameSpec
from playfield.runs.store.history import read_history
from playfield.runs.store.logs import EpisodeLog, MetricLog
from tests.helpers import REPOSITORY, assert_same_runs, quick_train, rows

HERE, METRICS = Path(), Path("metrics.csv")


def saved(text, cell=str, **dialect):
    table = ([cell(value) for value in row] for row in csv.reader(io.StringIO(text)))
    csv.writer(again := io.StringIO(), **dialect).writerows(table)
    return again.getvalue()


def with_decimal_comma(cell):
    return cell.replace(".", ",")


WAYS = {
    "untouched": str,
    "crlf": saved,
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "quoted": lambda text: saved(text, quoting=csv.QUOTE_ALL),
    "tabs": lambda text: saved(text, delimiter="\t"),
    "semicolons": lambda text: saved(text, with_decimal_comma, delimiter=";"),
    "decimal commas": lambda text: saved(text, with_decimal_comma),
    "thousands": lambda text: saved(text, lambda c: f"{int(c):,}" if c.isdecimal() else c),
    "rounded": lambda text: saved(text, lambda c: c.removesuffix(".0"), lineterminator="\n"),
    "no last line end": str.rstrip,
    "empty rows": lambda text: text.replace("\n", "\n\n") + ",,\n",
    "upper case": str.upper,
    "sep line": lambda text: "sep=;\n" + saved(text, delimiter=";"),
}


def save_again(path, way):
    Path(path).write_text(WAYS[way](Path(path).read_text()), "utf-8", newline="")


def write_metrics(steps, names=("loss",), size=0, step=0):
    with closing(MetricLog(HERE, names, size, None, step=step)) as log:
        for each in steps:
            log.add_metrics(each, {name: each + len(name) / 8 for name in names})
        return log.sync()


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("later", [0, 1, 30])
def test_just_the_rows_after_the_checkpoint_go(way, later):
    write_metrics(range(100, 9000, 100))
    whole, size = METRICS.read_text(), write_metrics(range(100, 5001, 100))
    write_metrics(range(5100, 5100 + 100 * later, 100), size=size, step=5000)
    save_again(METRICS, way)
    write_metrics(range(5100, 9000, 100), size=size, step=5000)
    assert METRICS.read_text() == whole


@pytest.mark.parametrize("torn", ["3", "30", "30,3", "\0\0\0"])
def test_a_row_that_a_kill_cut_short_goes(torn):
    size = write_metrics([10, 20])
    METRICS.write_text(METRICS.read_text() + torn)
    write_metrics([30], size=size, step=20)
    assert METRICS.read_text() == "step,loss\n10,10.5\n20,20.5\n30,30.5\n"


def test_sorted_rows_notes_and_steps_that_were_rounded_up_are_kept():
    size = write_metrics([1_000_000, 1_238_000])
    METRICS.write_text("note,loss,step\nbest,3,1.24E+06\n,9,1.30E+06\n,2,1.00E+06\nmean,2.5,\n")
    write_metrics([1_300_000], size=size, step=1_238_000)
    assert [(row["note"], row["loss"]) for row in rows(METRICS)] == [
        ("best", "3"),
        ("", "2"),
        ("mean", "2.5"),
        ("", "1300000.5"),
    ]


def test_new_rows_land_under_the_headings_of_a_log_with_other_columns():
    size = write_metrics([1], ["kl", "loss"])
    for step in (1, 2):
        size = write_metrics([step + 1], ["entropy", "loss"], size, step)
    assert METRICS.read_text() == "step,kl,loss,entropy\n1,1.25,1.5,\n2,,2.5,2.875\n3,,3.5,3.875\n"


@pytest.mark.parametrize(
    ("data", "cause"), [("step,loss\n".encode("utf-16"), "not UTF-8"), (b"1,2\n", "column 'step'")]
)
def test_a_log_that_cannot_be_read_is_refused_and_left_alone(data, cause):
    METRICS.write_bytes(data)
    with pytest.raises(playfield.PlayfieldError, match=cause):
        write_metrics([2], size=4, step=1)
    assert METRICS.read_bytes() == data


def test_a_long_log_is_never_held_in_memory():
    METRICS.write_text("step;loss\r\n" + f"1;{'5' * 100}\r\n" * 10_000)
    tracemalloc.start()
    write_metrics([], size=10, step=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < METRICS.stat().st_size / 4
    assert len(rows(METRICS)) == 10_000


@given(st.text('ab=+-@\r\n\t,;" ', min_size=1, max_size=5))
def test_any_name_stays_one_cell_of_text(name):
    names = {"objectives": (name, "b"), "levels": (name,), "metrics": (name,)}
    spec = GameSpec(name="g", observation_space=Discrete(1), action_space=Discrete(1), **names)
    zero = np.zeros(1, int)
    game = EpisodeResults(zero, np.ones((1, 1, 2)), zero, zero, zero, {name: zero}, zero)
    size = 0
    for step in (0, 1):
        with closing(EpisodeLog(HERE, spec, size, step=step)) as log:
            log.add_games([(step + 1, game)], 0)
            size = log.sync()
        (path := Path("episodes.csv")).write_bytes(b"\xef\xbb\xbf" * (not step) + path.read_bytes())
    with path.open(newline="", encoding="utf-8") as file:
        header, *games = csv.reader(file)
    assert (header[7], [len(row) for row in (header, *games)]) == (f"score_{name}", [10] * 3)
    for cell in (header[9], games[0][5], games[1][5]):
        assert cell.removeprefix("'") == name
        assert not cell.lstrip(" ").startswith(tuple("=+-@\t\r"))


def test_a_run_whose_logs_were_saved_again_resumes_like_an_unbroken_one():
    quick_train("cartpole", 1024, out="run", callback=lambda now: now.steps < 500)
    for name in ("episodes.csv", "metrics.csv"):
        save_again(f"run/{name}", "semicolons")
    playfield.resume("run", cores=1)
    assert_same_runs("run", quick_train("cartpole", 1024, out="whole").path)


@pytest.mark.parametrize("way", WAYS)
def test_a_report_reads_them_as_it_read_the_first(way):
    run = Path(shutil.copytree(REPOSITORY / "tests/fixtures/v1-built-in", "run"))
    before = read_history(run)
    for name in ("episodes.csv", "metrics.csv"):
        save_again(run / name, way)
    after = read_history(run)
    assert (after.curve.tolist(), after.spent) == (before.curve.tolist(), before.spent)
    assert len(after.curve) > 1
    assert after.spent
