"""What threads cost while another process is busy: `python -m benchmarks.contention`.

Each kernel runs at three sizes on one thread and on all, beside a process that keeps one core
busy. Run it on an otherwise quiet machine.
"""

import statistics
import subprocess
import sys
import time

from threadpoolctl import ThreadpoolController

from benchmarks.kernels import KERNELS, Call

_LIMIT = 1.5
_SHARES = (0.003, 0.02, 0.1)  # of each kernel's large size
_ROUNDS = 3
_ROUND_SECONDS = 0.15
# It ends with its standard input, and so cannot outlive this process.
_BUSY = (
    "import sys, threading\n"
    "reader = threading.Thread(target=sys.stdin.read)\n"
    "reader.start()\n"
    "while reader.is_alive(): pass"
)


def _mean_time(call: Call) -> float:
    """The mean and not the least, because stalls are the point."""
    start, count = time.perf_counter(), 0
    while (spent := time.perf_counter() - start) < _ROUND_SECONDS or not count:
        call()
        count += 1
    return spent / count


def _times(call: Call) -> tuple[float, float]:
    call()
    openmp = ThreadpoolController().select(user_api="openmp")
    one, every = [], []
    for _ in range(_ROUNDS):
        with openmp.limit(limits=1):
            one.append(_mean_time(call))
        every.append(_mean_time(call))
    return statistics.median(one), statistics.median(every)


def main() -> int:
    slow = 0
    print(f"{'kernel':<18}{'rows':>10}{'1 thread (ms)':>15}{'all (ms)':>10}{'ratio':>7}")
    with subprocess.Popen([sys.executable, "-c", _BUSY], stdin=subprocess.PIPE):
        for name, kernel in KERNELS.items():
            for share in _SHARES:
                n = max(int(kernel.large * share), 100)
                one, every = _times(kernel.prepare(n))
                slow += every > _LIMIT * one
                print(f"{name:<18}{n:>10,}{1e3 * one:15.2f}{1e3 * every:10.2f}{every / one:7.2f}")
    print(f"{slow} took over {_LIMIT} times their one-thread time.")
    return int(slow > 0)


if __name__ == "__main__":
    sys.exit(main())
