"""A sweep as text: failures, then the worst ratios first."""

from collections.abc import Sequence

from benchmarks.model import OURS, Result
from benchmarks.table import duration, failed, megabytes, seconds_of, shape, times

_COLUMNS = "{:<7} {:>7} {:>7} {:>9} {:>9} {:>7}  {}"
_HEADER = _COLUMNS.format("id", "floor", "ratio", "ours", "peer", "memory", "case")
_TWINS = ("scipy", "scikit-learn")
_AIM, _AIM_FROM_ROWS = 2, 1_000


def title(draw: Result) -> str:
    words = [draw["subject"], draw["method"], draw["metric"], shape([draw["n"], draw["d"]])]
    words += [f"k={draw['k']}" if draw["k"] else "", draw["dtype"], draw["layout"], draw["kind"]]
    return " ".join(filter(None, [*words, draw["simd"] if draw["simd"] != "top" else ""]))


def _flags(result: Result) -> list[str]:
    growth = result.get("growth") or {"flags": []}
    return [
        f"{flag.upper()} GROWS {times(growth[flag])} from {growth['rows'][0]:,} rows"
        for flag in growth["flags"]
    ]


def _row(result: Result) -> str:
    peer = result.get("peer")
    remarks = [] if peer in (None, *_TWINS) else [f"no twin; beside {peer}"]
    if peer in _TWINS and result["floor"] < 1:
        remarks.append("UNDER THE FLOOR")
    elif peer in _TWINS and result["ratio"] < _AIM and result["draw"]["n"] >= _AIM_FROM_ROWS:
        remarks.append(f"under {_AIM}x")
    remarks += _flags(result) + result["notes"]
    return _COLUMNS.format(
        result["name"],
        times(result.get("floor")),
        times(result.get("ratio")),
        duration(seconds_of(result, OURS)),
        duration(seconds_of(result, peer)),
        megabytes(result["timings"][OURS]["peak_mb"]),
        title(result["draw"]) + "".join(f"  [{remark}]" for remark in remarks),
    )


def _rank(result: Result) -> tuple[float, float]:
    """Calls with no peer come last, slowest first."""
    return result.get("floor", float("inf")), -result["timings"][OURS]["seconds"]


def summary(results: Sequence[Result]) -> str:
    timed = sorted((result for result in results if "timings" in result), key=_rank)
    lines = [
        f"{result['name']:<7} {state.upper()} {title(result['draw'])}: {result[state]}"
        for state in ("error", "wrong", "skipped")
        for result in results
        if state in result
    ]
    under = sum(result.get("peer") in _TWINS and result["floor"] < 1 for result in timed)
    flagged = [result["name"] for result in timed if _flags(result)]
    total = (
        f"{len(results)} cases: {sum(map(failed, results))} failed, {under} under the floor, "
        f"{len(flagged)} growing faster than the job {' '.join(flagged)}"
    )
    return "\n".join([*lines, _HEADER, *map(_row, timed), total.rstrip()])
