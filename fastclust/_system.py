"""What the operating system allows this process: CPUs and memory."""

import math
import os
from pathlib import Path

_PROC = Path("/proc")
_CGROUP = Path("/sys/fs/cgroup")
_UNLIMITED_CPUS = 1 << 20
_FORKED_WITHOUT_EXEC = 0x40  # PF_FORKNOEXEC among the flags in /proc/self/stat


def _read(path: Path) -> str:
    """The text of a kernel file, or "" on systems that lack it."""
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""


def _numbers(*paths: Path) -> list[int]:
    """The numbers in some files, leaving out "max" and -1, which mean no limit."""
    return [int(word) for path in paths for word in _read(path).split() if word.isdigit()]


def _table(path: Path) -> dict[str, int]:
    rows = (line.split() for line in _read(path).splitlines())
    return {row[0].rstrip(":"): int(row[1]) for row in rows}


def _cgroups(controller: str) -> list[Path]:
    """This process's control groups, version 1 or 2, with their ancestors, which also bind."""
    folders = []
    for line in _read(_PROC / "self/cgroup").splitlines():
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            group = Path(name.lstrip("/"))
            root = _CGROUP / controller if controllers else _CGROUP
            folders += [root / part for part in (group, *group.parents)]
    return folders


def cpu_quota() -> int:
    """The CPUs that a container may use. An explicit OMP_NUM_THREADS overrides the quota."""
    quota = _UNLIMITED_CPUS
    if not os.environ.get("OMP_NUM_THREADS"):
        for group in _cgroups("cpu"):
            names = ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
            share = _numbers(*(group / name for name in names))
            if len(share) == 2:
                quota = min(quota, math.ceil(share[0] / share[1]))
    return quota


def is_forked() -> bool:
    """Whether this process is a fork of one that may already have started OpenMP threads."""
    fields = _read(_PROC / "self/stat").rpartition(")")[2].split()
    return bool(fields) and bool(int(fields[6]) & _FORKED_WITHOUT_EXEC)


def free_memory() -> float:
    """Bytes that can still be filled before the kernel kills the process; inf if unknown."""
    info = _table(_PROC / "meminfo")
    free = 1024 * (info.get("MemAvailable", math.inf) + info.get("SwapFree", 0))
    for group in _cgroups("memory"):
        limit = _numbers(group / "memory.max", group / "memory.limit_in_bytes")
        if limit:
            # Cached files count as used, but give way.
            stat = _table(group / "memory.stat")
            used = sum(stat.get(name, 0) for name in ("anon", "shmem", "total_rss", "total_shmem"))
            free = min(free, limit[0] - used)
    return free
