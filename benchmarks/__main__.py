"""The command line."""

import argparse
import json
import os
import shlex
import sys
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from benchmarks import machine, runner, table
from benchmarks.cases import CASES
from benchmarks.model import Case, Result

_LIBRARIES = (
    "scipy",
    "scikit-learn",
    "pillow",
    "fastcluster",
    "numkong",
    "faiss",
    "intelex",
    "quitefastmst",
    "ckwrap",
    "dask-ml",
)
_QUICK_LIBRARIES = _LIBRARIES[:3]
_QUICK_BUDGET = 0.5
_EXAMPLES = """examples:
  python -m benchmarks --quick
  python -m benchmarks 'kmeans-*' ward-mri --json results.json
  python -m benchmarks 'pdist-*' --ours
  python -m benchmarks --simd avx2 --peers scipy,scikit-learn --scale 0.2
"""


def _libraries(text: str) -> list[str]:
    names = text.split(",")
    if unknown := set(names) - set(_LIBRARIES):
        raise argparse.ArgumentTypeError(f"{min(unknown)} is not one of {', '.join(_LIBRARIES)}")
    return names


def _positive(text: str) -> float:
    if not 0 < float(text) < float("inf"):
        raise argparse.ArgumentTypeError("must be above 0")
    return float(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description="Time fastclust beside other libraries. A ratio is their time over ours.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="cases or globs (default: all)")
    add("--list", action="store_true", help="name the cases without running them")
    add("--json", type=Path, metavar="FILE", help="save the results, after every case")
    add("--quick", action="store_true", help="a minute: smaller inputs, no extra peers or data")
    add("--scale", type=_positive, default=1.0, help="multiply the number of rows")
    add("--budget", type=_positive, metavar="SECONDS", help="for each library in each case")
    add("--simd", metavar="TIER", help="force a lower tier, such as avx2")
    add("--no-memory", action="store_true", help="do not measure peak memory")
    add("--no-check", action="store_true", help="do not check the answers")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--peers", type=_libraries, metavar="A,B", help="these libraries only, even where slow")
    add("--ours", action="store_const", const=[], dest="peers", help="time fastclust alone")
    add("--busy", action="store_true", help="with one core busy, against our one-thread time")
    return parser


def _options(args: argparse.Namespace, budget: float) -> runner.Options:
    return runner.Options(
        scale=args.scale,
        budget=args.budget or (_QUICK_BUDGET if args.quick else budget),
        peers=_QUICK_LIBRARIES if args.quick and args.peers is None else args.peers,
        memory=not args.no_memory,
        check=not args.no_check,
        busy=args.busy,
        quick=args.quick,
    )


def _select(parser: argparse.ArgumentParser, patterns: Sequence[str], quick: bool) -> list[Case]:
    cases = [case for case in CASES if case.quick or not quick]
    for pattern in patterns:
        if not any(fnmatchcase(case.name, pattern) for case in cases):
            parser.error(f"no case matches {pattern!r}; --list names them")
    return [case for case in cases if any(fnmatchcase(case.name, p) for p in patterns or ["*"])]


def _collect(results: Iterable[Result], path: Path | None, argv: Sequence[str]) -> list[Result]:
    """Gather results, saving as they come so that an interrupted run loses none."""
    done: list[Result] = []
    command = shlex.join(["python", "-m", "benchmarks", *argv])
    document = {"command": command, "machine": machine.describe(), "results": done}
    for result in results:
        done.append(result)
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(document, indent=1) + "\n")
    return done


def _run_named(cases: Sequence[Case], options: runner.Options) -> Iterable[Result]:
    print(table.HEADER)
    for case in cases:
        result = runner.run(case, options)
        print(table.row(result), flush=True)
        yield result


def main(argv: Sequence[str]) -> int:
    """Return 1 if a call failed or an answer was wrong. A missed target is not a failure."""
    parser = _parser()
    args = parser.parse_args(argv)
    if args.simd:
        os.environ["FASTCLUST_SIMD"] = args.simd  # read when the first kernel is imported
    cases = _select(parser, args.names, args.quick)
    if args.list:
        for case in cases:
            print(f"{case.name:<21} {table.times(case.target):>7}  {case.work}")
        return 0
    results = _collect(_run_named(cases, _options(args, runner.Options.budget)), args.json, argv)
    return int(any(map(table.failed, results)))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
