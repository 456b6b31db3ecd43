"""Runs drawn cases in child processes, one for each tier, so that a crash costs only its case."""

import multiprocessing
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict
from multiprocessing.connection import Connection

import fastclust as fc
from benchmarks.model import Result
from benchmarks.runner import Options
from benchmarks.sweep.inputs import Draw
from benchmarks.sweep.probe import probe, start

_PATIENCE = 120  # seconds after which a case counts as hung


def _serve(simd: str, pipe: Connection) -> None:
    start(simd)
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            pipe.send(probe(*pipe.recv()))


class Worker:
    """A child process that measures one case after another."""

    def __init__(self, simd: str) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(simd, theirs))
        self.process.start()
        theirs.close()

    def measure(self, draw: Draw, options: Options) -> Result:
        """After a crash or a hang the process is gone, and the result says so."""
        try:
            self.pipe.send((draw, options))
            if self.pipe.poll(_PATIENCE * max(options.scale, 1)):
                return self.pipe.recv()
        except (EOFError, OSError):
            self.close()
            return {"error": f"the process died with exit code {self.process.exitcode}"}
        self.close()
        return {"error": "no answer in time"}

    def close(self) -> None:
        self.pipe.close()
        self.process.join(1)
        self.process.kill()
        self.process.join()


def run(draws: Iterable[Draw], options: Options) -> Iterator[Result]:
    workers: dict[str, Worker] = {}
    try:
        for draw in draws:
            simd = draw.simd if draw.simd in fc.info()["simd_available"] else "top"
            if simd not in workers or not workers[simd].process.is_alive():
                workers[simd] = Worker(simd)
            yield {"name": draw.id, "draw": asdict(draw), **workers[simd].measure(draw, options)}
    finally:
        for worker in workers.values():
            worker.close()
