import os

import pytest

from playfield.core import machine
from playfield.core.errors import BadInputError


@pytest.fixture
def container(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "_CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(16)), raising=False)

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    return write


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, 16),
        ({"membership": "0::/a/b", "a/b/cpu.max": "max 100000"}, 16),
        ({"membership": "0::/a/b", "a/cpu.max": "300000 100000"}, 3),
        ({"membership": "0::/", "cpu.max": "20000 100000"}, 1),
        (
            {
                "membership": "1:cpu,cpuacct:/docker/x",
                "cpu/cpu.cfs_quota_us": "400000",
                "cpu/cpu.cfs_period_us": "100000",
            },
            4,
        ),
    ],
)
def test_cores_respect_affinity_and_container_limits(container, files, cores):
    container(files)
    assert (machine.usable_cores(None), machine.usable_cores(2)) == (cores, min(2, cores))


def test_memory_respects_a_container_limit(container):
    container({"membership": "0::/", "memory.max": "1000", "memory.stat": "anon 300\nfile 600"})
    assert machine.available_memory() == 700
    with pytest.raises(BadInputError, match="Lower --big"):
        machine.check_memory({"--small": 1, "--big": 700})
