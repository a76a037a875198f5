import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

from playfield.runs.store.history import History, read_history
from playfield.ui import charts
from playfield.ui.variants import by_game, with_short_paths
from tests.helpers import PROBES, quick_train

NASTY = "<img src=x onerror=alert(1)> $a_$ & co"
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


def test_the_page_works_offline_at_any_width_and_names_stay_text(cli):
    for seed, out in enumerate(("all/a", f"all/{NASTY}")):
        quick_train("cartpole", 1024, seed=seed, out=out)
    quick_train("cartpole", 1024, out="all/fast", algo_settings={"lr": 0.05})
    quick_train(f"{PROBES}:Counter", out="all/own")
    Path("all/fast/metrics.csv").unlink()
    assert cli("report", "all", "--episodes", 3).status == 0
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page, complaints, requests = browser.new_page(), [], []
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda complaint: complaints.append(complaint))
        page.on("request", lambda request: requests.append(request.url[:5]))
        page.goto(Path("report.html").resolve().as_uri())
        for width in (1280, 360):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        text = page.inner_text("body")
        drawn = page.evaluate("[...document.images].filter(i => i.naturalWidth).map(i => i.alt)")
        assert len(drawn) == 12
        for title in ("game length", "entropy", "KL divergence", "explained variance"):
            assert drawn.count(f"{title} against steps") == 2
        assert page.locator("video").count() == 3
        browser.close()
    assert (complaints, set(requests) - {"data:"}) == ([], {"file:"})
    for expected in (
        NASTY,
        "2 runs",
        "algo.lr",
        "random play",
        "missing",
        "--trust-code",
        "Verdicts",
    ):
        assert expected in text
    assert "human" not in text


def test_a_png_has_the_curves_alone(cli):
    runs = [quick_train("cartpole", 512, out=NASTY).path, quick_train("ice-lake", 1).path]
    assert cli("report", *runs, "--out", "curves.PNG").status == 0
    assert np.array(Image.open("curves.PNG")).std() > 5
    assert cli("report", "nothing").status == cli("report", *runs, "--out", "a.csv").status == 2


def test_a_long_log_is_thinned_and_a_torn_row_is_passed_over():
    run = quick_train("cartpole", 1).path
    lines = (f"{i},{i % 7},1,{i / 100}\n" for i in range(100_000))
    (run / "episodes.csv").write_text("step,score,length,seconds\n" + "".join(lines) + "100001,")
    curve = read_history(run).curve
    assert len(curve) == 200
    assert abs(curve[:, 2] - 3).max() < 0.05


def run_with(scores, steps):
    Path("config.toml").touch()
    lines = (f"{step},{score},1\n" for step, score in zip(steps, scores, strict=True))
    Path("episodes.csv").write_text("step,score,seconds\n" + "".join(lines))
    return read_history(Path())


@pytest.mark.parametrize("steps", [np.arange(3000), np.arange(300) ** 3, [*range(99), 10**6]])
def test_no_point_of_a_curve_is_one_game(steps):
    scores = [200] * (len(steps) - 1) + [310]
    assert 200 < run_with(scores, steps).curve[-1, 2] <= 222


def test_the_end_of_a_mean_curve_is_not_one_seeds_alone():
    short = run_with([0] * 50, range(50))
    long = replace(short, curve=short.curve * 1.01 + (0, 0, 10))
    charts._plot(plot := charts.new_figure().subplots(), {"ppo": [short, long]})
    assert set(plot.lines[0].get_ydata()) == {5}


def test_a_log_that_cannot_be_read_is_named_with_the_cause(cli):
    run_with([1], [1])
    Path("episodes.csv").write_text("step,score,seconds\n1,one,1\n")
    result = cli("report", ".", "--out", "a.png")
    assert (result.status, "episodes.csv: no row has numbers" in result.err) == (2, True)


@pytest.mark.parametrize("out", ["index.html", "photo.png"])
def test_a_report_replaces_only_a_report(cli, out):
    run_with([1], [1])
    assert [cli("report", ".", "--out", out).status for _ in range(2)] == [0, 0]
    Path(out).write_text("mine")
    assert (cli("report", ".", "--out", out).status, Path(out).read_text()) == (2, "mine")


def test_runs_with_other_rules_get_their_own_random_score(cli):
    for limit in (3, 5):
        quick_train("cartpole", 1, out=f"all/{limit}", game_settings={"max_steps": limit})
    cli("report", "all", "--episodes", 2)
    assert "of all/5</td><td>5.00<" in Path("report.html").read_text()


def test_a_report_does_not_show_where_the_users_files_are(cli, monkeypatch):
    monkeypatch.setenv("HOME", str(home := Path.cwd()))
    monkeypatch.setenv("USERPROFILE", str(home))
    for folder in ("work", "games"):
        Path(folder).mkdir()
        Path(folder, "pole.py").write_text("from gymnasium.envs.classic_control import CartPoleEnv")
    monkeypatch.chdir("work")
    for name, file in (("near", "pole.py"), ("far", "../games/pole.py")):
        quick_train(f"{file}:CartPoleEnv", 1, out=f"all/{name}", game_settings={"workers": 0})
    assert cli("report", home / "work" / "all").status == 0
    page = Path("report.html").read_text()
    assert "<h2>pole.py:CartPoleEnv</h2>" in page
    assert f"<h2>{Path('~/games/pole.py')}:CartPoleEnv</h2>" in page
    assert str(home) not in page
    monkeypatch.chdir(home.parent)
    assert with_short_paths(str(home / "a.py")) == str(Path("~/a.py"))


def test_a_learner_gets_the_charts_that_it_has_numbers_for():
    run_with([1], [1])
    Path("metrics.csv").write_text("step,loss,kl,rating\n1,2,,30\n")
    titles = [chart.title for chart in charts.charts_of({"dqn": [read_history(Path())]})]
    assert titles == ["rating", "training score", "training score", "loss"]


def names(*runs, overlay=False):
    runs = [History(Path(), game, "ppo", settings, None, {}, {}) for game, settings in runs]
    return {game: list(groups) for game, groups in by_game(runs, overlay).items()}


def test_the_games_of_one_file_share_charts_and_others_do_on_request():
    runs = ("a.py:Worm", {"game.read": ["numbers"]}), ("a.py:WormGrid", {}), ("pong", {})
    assert names(*runs) == {"a.py": ["Worm ppo", "WormGrid ppo"], "pong": ["ppo"]}
    assert names(("a.py:Worm", {}), ("b.py:Worm", {}), overlay=True) == {
        "a.py:Worm, b.py:Worm": ["a.py:Worm ppo", "b.py:Worm ppo"]
    }


def test_variants_are_named_by_what_tells_them_apart():
    derived = [{"steps": n, "algo.lr": n, "algo.epochs": n} for n in (1, 2)]
    runs = [derived[0], derived[1] | {"game.arg.size": 6}, derived[0]]
    runs = [("pong", {"game.grey": i == 2} | settings) for i, settings in enumerate(runs)]
    assert names(*runs)["pong"] == [
        "ppo size=default grey=false",
        "ppo size=6 grey=false",
        "ppo size=default grey=true",
    ]
