"""How long Ctrl-C can take in each long kernel: `python -m benchmarks.interrupts [NAME...]`.

A timer keeps a signal pending throughout a call, and its handler notes each time that it is let
run. The longest gap is the wait at the unluckiest moment. A second call is then interrupted
halfway, to add the time that stopping takes. Run it on a quiet machine.
"""

import argparse
import signal
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType

from benchmarks.kernels import KERNELS, Call

_LIMIT = 0.3
_TICK = 0.005


@contextmanager
def alarm(handler: Callable[..., None], delay: float, interval: float = 0) -> Iterator[None]:
    """Run a signal handler after `delay` seconds, and then at intervals."""
    before = signal.signal(signal.SIGALRM, handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, delay, interval)
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, signal.SIG_IGN)  # discards one that is still pending
        signal.signal(signal.SIGALRM, before)


def longest_gap(call: Call, clock: Callable[[], float]) -> tuple[float, str]:
    """The longest time for which signals went unanswered, and the line on which it ended."""
    last, worst = clock(), (0.0, "")

    def note(signum: int, frame: FrameType | None) -> None:
        nonlocal last, worst
        now = clock()
        if frame is not None and now - last > worst[0]:
            worst = now - last, f"{Path(frame.f_code.co_filename).name}:{frame.f_lineno}"
        last = now

    with alarm(note, _TICK, _TICK):
        call()
    return worst


def time_to_stop(call: Call, delay: float, clock: Callable[[], float]) -> float:
    """From the raising of KeyboardInterrupt until the caller has it and the memory is freed."""
    raised = []

    def stop(signum: int, frame: FrameType | None) -> None:
        raised.append(clock())
        raise KeyboardInterrupt

    try:
        with alarm(stop, delay):
            call()
    except KeyboardInterrupt as error:
        if not raised:
            raise
        traceback.clear_frames(error.__traceback__)
    return clock() - raised[0] if raised else 0.0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="parts of the names to run; by default all")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of rows")
    parser.add_argument("--cpu", action="store_true", help="count CPU time, on a busy machine")
    args = parser.parse_args()
    clock = time.thread_time if args.cpu else time.perf_counter
    late = 0
    print(f"{'kernel':<18}{'call (s)':>9}{'wait (s)':>9}{'stop (s)':>9}  longest wait ends at")
    for name, kernel in KERNELS.items():
        if args.names and not any(part in name for part in args.names):
            continue
        kernel.prepare(100)()
        call = kernel.prepare(int(kernel.large * args.scale))
        start, wall = clock(), time.perf_counter()
        wait, where = longest_gap(call, clock)
        total = clock() - start
        stop = time_to_stop(call, (time.perf_counter() - wall) / 2, clock)
        late += wait + stop > _LIMIT
        print(f"{name:<18}{total:9.2f}{wait:9.3f}{stop:9.3f}  {where}", flush=True)
    print(f"{late} took over {_LIMIT} s to answer.")
    return int(late > 0)


if __name__ == "__main__":
    sys.exit(main())
