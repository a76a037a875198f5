import shutil
from dataclasses import replace

import pytest

from benchmarks.scoreboard import page, record


@pytest.fixture
def published(tmp_path):
    return shutil.copyfile(record.PUBLISHED, tmp_path / "published.jsonl")


def test_the_page_shows_the_published_runs(published):
    text = (page.DOCS / "performance.md").read_text()
    assert page.with_tables(text, record.updated({}, published)) == text


def test_running_a_part_again_leaves_the_other_runs(published):
    before = record.updated({}, published)
    again = replace(before["pong-1"], score=-21.0)
    record.updated({"pong-1": again}, published)
    assert record.updated({}, published) == before | {"pong-1": again}
