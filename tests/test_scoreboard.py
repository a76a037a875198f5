import shutil
from dataclasses import replace

import pytest

from benchmarks.scoreboard import page, record
from benchmarks.scoreboard.__main__ import planned


@pytest.fixture
def published(tmp_path):
    return shutil.copyfile(record.PUBLISHED, tmp_path / "published.jsonl")


def test_the_page_shows_the_published_runs():
    text = (page.DOCS / "performance.md").read_text()
    assert page.with_tables(text, record.published()) == text


def test_running_a_part_again_leaves_the_other_runs(published):
    before = record.published(published)
    again = replace(before["pong-0"], score=-21.0)
    record.updated({"pong-0": again}, published)
    assert record.published(published) == before | {"pong-0": again}


@pytest.mark.parametrize(("score", "seeds"), [(20, 1), (24.5, 3), (29, 3), (30, 1)])
def test_a_score_near_its_target_gets_two_more_seeds(score, seeds, monkeypatch, tmp_path):
    first = replace(record.published()["pong-0"], score=score)
    monkeypatch.setattr(record, "published", lambda: {"freeway-0": first})
    names = [name for name, _ in planned(tmp_path, 1) if name.startswith("freeway")]
    assert names == [f"freeway-{seed}" for seed in range(seeds)]
