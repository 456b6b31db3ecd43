"""Real container limits. `make test-limits` runs these, as root on Linux with cgroup version 1.

Each group is made below this process's own, so it can only tighten the limits that apply already.
"""

import os
from contextlib import contextmanager
from pathlib import Path

import pytest

import fastclust as fc
from tests.process.children import printed
from tests.process.hungry import HUNGRY

pytestmark = [
    pytest.mark.skipif(not os.environ.get("FASTCLUST_CGROUPS"), reason="run `make test-limits`"),
    pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning"),
]

ANSWERED, REFUSED, FAILED = range(3)


@contextmanager
def control_group(controller, settings):
    groups = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
    own = [name for _, controllers, name in groups if controller in controllers.split(",")]
    assert own, f"no version 1 cgroup has the {controller} controller"
    group = Path(f"/sys/fs/cgroup/{controller}{own[0]}", f"fastclust-{os.getpid()}")
    group.mkdir()
    try:
        for name, value in settings.items():
            (group / f"{controller}.{name}").write_text(str(value))
        yield group
    finally:
        group.rmdir()


def outcome(call, limit):
    """How a call ends if it may fill `limit` more bytes (-9 is killed), and the most it filled."""
    with control_group("memory", {"limit_in_bytes": int(limit), "swappiness": 0}) as group:
        if not (child := os.fork()):
            status = FAILED
            try:
                (group / "cgroup.procs").write_text("0")
                call()
                status = ANSWERED
            except MemoryError:
                status = REFUSED
            finally:
                os._exit(status)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        return status, int((group / "memory.max_usage_in_bytes").read_text())


@pytest.mark.parametrize("name", HUNGRY)
def test_call_is_refused_or_answered_but_never_killed(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for public in fc.__all__:
        getattr(fc, public)  # or the child would spend its memory on imports
    call = HUNGRY[name]()
    status, peak = outcome(call, -1)
    assert status == ANSWERED
    for share in (0.4, 0.7, 0.95, 1.05):
        assert outcome(call, share * peak)[0] in (ANSWERED, REFUSED), f"{share} of {peak} bytes"
    assert outcome(call, 2 * peak + (32 << 20))[0] == ANSWERED


def test_cpu_quota():
    with control_group("cpu", {"cfs_period_us": 100_000, "cfs_quota_us": 100_000}) as group:
        code = f"""
            with open({str(group / "cgroup.procs")!r}, "w") as members:
                members.write("0")
            import fastclust
            print(json.dumps(fastclust.info()["threads"]))
        """
        assert printed(code) == 1


@pytest.mark.parametrize("spare", [0, 1, 2, 3, 4, 9])
def test_limit_on_processes(spare):
    with control_group("pids", {}) as group:
        code = f"""
            from pathlib import Path
            import numpy as np
            from fastclust import pdist
            group = Path({str(group)!r})
            (group / "cgroup.procs").write_text("0")
            running = int((group / "pids.current").read_text())
            (group / "pids.max").write_text(str(running + {spare}))
            print(json.dumps([pdist(np.eye(700), "cityblock").mean() for _ in range(20)]))
        """
        assert printed(code, OMP_NUM_THREADS="4") == [2] * 20
