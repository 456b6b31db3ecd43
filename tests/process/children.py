"""Runs code in a new interpreter, for what can be tried only once in a process."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import fastclust as fc

ROOT = Path(__file__).parents[2]

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
needs_openmp = pytest.mark.skipif(not fc.info()["openmp"], reason="built without OpenMP")
SANITIZED = "asan" in os.environ.get("LD_PRELOAD", "")
plain_malloc = pytest.mark.skipif(SANITIZED, reason="AddressSanitizer replaces the allocator")


def printed(code, **environment):
    """The JSON that `code` prints. The timeout is there only to turn a hang into a failure."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("OMP_")}
    done = subprocess.run(
        [sys.executable, "-c", "import json\n" + textwrap.dedent(code)],
        cwd=ROOT,
        env=inherited | environment,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)
