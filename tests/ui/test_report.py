import shutil
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

from playfield.runs.history import read_history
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
        assert (
            page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 4
        )
        assert page.locator("video").count() == 3
        browser.close()
    assert (complaints, set(requests) - {"data:"}) == ([], {"file:"})
    for expected in (NASTY, "2 runs", "algo.lr", "random play", "missing", "--trust-code"):
        assert expected in text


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
    assert abs(curve[:-1, 2] - 3).max() < 0.05
