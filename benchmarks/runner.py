"""Runs one case: builds it, checks the answers, times everyone and judges the ratio."""

import warnings
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from threadpoolctl import threadpool_limits

import fastclust as fc
from benchmarks.measure import Contender, busy_core, interleave
from benchmarks.model import OURS, Case, Job, Peer, Result, Setup, Skip, Wrong

_ONE_THREAD = "one thread"
_BUSY_TARGET = 1 / 1.5
_IMPORT_TIME = 1.0  # seconds: a first call shorter than this may be mostly imports


@dataclass(frozen=True)
class Options:
    """What the command line chose."""

    scale: float = 1.0
    budget: float = 4.0  # seconds for each library in each case
    peers: Collection[str] | None = None  # libraries; None is all but the slow ones
    memory: bool = True
    check: bool = True
    busy: bool = False
    quick: bool = False


def describe(error: BaseException) -> str:
    """An exception on one line."""
    text = " ".join(str(error).split())[:200]
    return text if isinstance(error, Skip | Wrong) else f"{type(error).__name__}: {text}"


def _import_ours() -> None:
    """Load the lazy names before any clock runs. A broken one is reported by its own cases."""
    for name in fc.__all__:
        with suppress(ImportError):
            getattr(fc, name)


def _chosen(job: Job, options: Options) -> list[Peer]:
    if options.peers is None:
        return [peer for peer in job.peers if peer.role != "slow"]
    return [peer for peer in job.peers if peer.library in options.peers]


def _problem(check: Callable[..., None], *answers: Any) -> str | None:
    try:
        check(*answers)
    except Wrong as error:
        return str(error)
    return None


def race(job: Job, options: Options) -> Result:
    """Check and time our call and the chosen peers."""
    _import_ours()
    result: Result = {"shape": list(job.shape), "notes": []}
    ours = Contender(job.ours, busy_core) if options.busy else Contender(job.ours)
    answer = ours.first(options.memory)
    if ours.seconds < min(_IMPORT_TIME, options.budget):
        del answer
        answer = ours.first(options.memory)
    if options.check and (problem := _problem(job.check, answer)):
        result["wrong"] = problem
    field = {OURS: ours}
    if options.busy:
        field[_ONE_THREAD] = Contender(job.ours, partial(threadpool_limits, 1))
        field[_ONE_THREAD].first(memory=False)
    for peer in [] if options.busy else _chosen(job, options):
        try:
            other = Contender(peer.prepare())
            theirs = other.first(options.memory)
        except Exception as error:
            result["notes"].append(f"{peer.name} left out: {describe(error)}")
            continue
        if options.check and peer.agree and (problem := _problem(peer.agree, theirs, answer)):
            result["notes"].append(f"{peer.name} differs: {problem}")
        field[peer.name] = other
        del theirs
    del answer
    interleave(list(field.values()), options.budget)
    result["timings"] = {
        name: {"seconds": one.seconds, "runs": one.times, "peak_mb": one.peak_mb}
        for name, one in field.items()
    }
    return result


def _judge(case: Case, job: Job, result: Result, options: Options) -> Result:
    """The best peer, the ratio, and whether the target and the memory limit are met."""
    seconds = {name: timing["seconds"] for name, timing in result["timings"].items()}
    ours = seconds.pop(OURS)
    stated = {peer.name for peer in job.peers if peer.role == "target"}
    rivals = (stated & set(seconds)) or set(seconds)
    info = fc.info()
    as_stated = result["scale"] == 1 and stated == rivals and info["simd"].startswith("avx512")
    # Targets are set for one size, tier and set of peers. Elsewhere the aim is to be the faster.
    target = case.target if as_stated or case.target is None else min(case.target, 1)
    verdict: Result = {"memory_limit_mb": case.memory_mb if result["scale"] == 1 else None}
    tests = []
    if rivals:
        peer = min(rivals, key=seconds.__getitem__)
        target = _BUSY_TARGET if options.busy else target
        verdict |= {"peer": peer, "ratio": seconds[peer] / ours, "target": target}
        tests += [verdict["ratio"] >= target] if target else []
    peak = result["timings"][OURS]["peak_mb"]
    if verdict["memory_limit_mb"] and peak is not None:
        tests.append(peak <= verdict["memory_limit_mb"])
    # A memory limit alone does not meet a case that has a speed target too.
    unproven = not tests or (case.target and not rivals)
    return verdict | {"met": False if not all(tests) else None if unproven else True}


def run(case: Case, options: Options) -> Result:
    """Measure a case. Whatever goes wrong is recorded in the result."""
    scale = options.scale * (case.quick or 1 if options.quick else 1)
    result: Result = {"name": case.name, "work": case.work, "scale": scale, "notes": []}
    setup = Setup(scale, outside_data=not options.quick)
    with setup.stack, warnings.catch_warnings(action="ignore"):
        try:
            try:
                job = case.build(setup)
            except (Skip, ModuleNotFoundError) as error:
                return result | {"skipped": describe(error)}
            result |= race(job, options)
        except Exception as error:
            return result | {"error": describe(error)}
        return result | _judge(case, job, result, options)
