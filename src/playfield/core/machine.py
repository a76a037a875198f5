"""The cores and memory that this process may use, container limits included."""

import ctypes
import math
import os
import platform
from collections.abc import Iterator, Mapping
from pathlib import Path

import psutil

from playfield.core.errors import BadInputError

_CGROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")
# M_TRIM_THRESHOLD, M_TOP_PAD (a thread's whole heap) and M_MMAP_THRESHOLD (the most allowed).
_GLIBC_OPTIONS = {-1: 256 << 20, -2: 64 << 20, -3: 32 << 20}


def available_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    allowed = [cores or 1]
    for group in _control_groups("cpu"):
        quota = _words(group / "cpu.max") or (
            _words(group / "cpu.cfs_quota_us") + _words(group / "cpu.cfs_period_us")
        )
        if len(quota) == 2 and quota[0].isdigit():
            allowed.append(math.floor(int(quota[0]) / int(quota[1]) + 0.5))
    return max(1, min(allowed))


def usable_cores(asked: int | None) -> int:
    """The cores to use when the user asked for `asked`, where None means all."""
    return min(asked, available_cores()) if asked else available_cores()


def available_memory() -> int:
    allowed = [psutil.virtual_memory().available]
    for group in _control_groups("memory"):
        limit = _words(group / "memory.max") or _words(group / "memory.limit_in_bytes")
        if limit and limit[0].isdigit():
            # The kernel gives up cached files before it kills, so only the rest counts as used.
            words = _words(group / "memory.stat")
            usage = dict(zip(words[::2], words[1::2], strict=True))
            allowed.append(int(limit[0]) - int(usage.get("anon", usage.get("total_rss", 0))))
    return max(0, min(allowed))


def keep_freed_memory() -> None:
    """glibc hands large freed blocks back to the system, and a learner that allocates the same
    ones at every gradient step then spends a third of its time on page faults."""
    if platform.libc_ver()[0] == "glibc":
        for option, size in _GLIBC_OPTIONS.items():
            ctypes.CDLL(None).mallopt(option, size)


def check_memory(needs: Mapping[str, float]) -> None:
    """Refuse a job that will not fit. `needs` has bytes by the flag that controls them."""
    total, available = sum(needs.values()), available_memory()
    if total > available:
        largest = max(needs, key=lambda name: needs[name])
        raise BadInputError(
            f"This needs about {total / 1e9:,.1f} GB of memory, and {available / 1e9:,.1f} GB is "
            f"available. Lower {largest}, which accounts for {needs[largest] / 1e9:,.1f} GB."
        )


def _control_groups(controller: str) -> Iterator[Path]:
    """This process's control groups, versions 1 and 2, and all their ancestors."""
    for line in _words(_MEMBERSHIP):
        _, _, rest = line.partition(":")
        controllers, _, path = rest.partition(":")
        if not controllers or controller in controllers.split(","):
            root, relative = _CGROUPS / (controller if controllers else ""), Path(path.lstrip("/"))
            yield from (root / group for group in (relative, *relative.parents))


def _words(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except OSError:
        return []


def under_torchrun() -> bool:
    return "TORCHELASTIC_RUN_ID" in os.environ and os.environ.get("WORLD_SIZE", "1") != "1"


def is_follower() -> bool:
    """Whether this is a rank other than the first, which alone writes and prints."""
    return under_torchrun() and os.environ["RANK"] != "0"
