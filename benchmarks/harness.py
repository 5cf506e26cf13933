"""Timing, and the rows that `make bench` prints.

Each `bench_<topic>.py` has a function `measure()` that yields `Comparison`s, and times its peer in the same
run wherever the peer installs from a package registry.
"""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

COMMAND = str(Path(sys.executable).with_name("counterprior"))


@dataclass(frozen=True)
class Comparison:
    """`ours` against `peer`, both in `unit`. The target is on peer ÷ ours (`faster`) or on ours ÷ peer (`within`).

    `stated` marks a peer figure that was not measured in this run. A plain limit is a peer named "limit". A
    `faster` of 0 shows the ratio without a target. `cpu` has both sides' CPU seconds, beside elapsed ones.
    """

    task: str
    ours: float
    peer_name: str
    peer: float
    unit: str = "CPU s"
    faster: float | None = None
    within: float | None = None
    stated: bool = False
    cpu: tuple[float, float] | None = None

    @property
    def met(self):
        if self.faster is not None:
            return self.peer / self.ours >= self.faster
        return self.within is None or self.ours / self.peer <= self.within


@dataclass(frozen=True)
class Usage:
    wall: float
    cpu: float
    megabytes: float


def best_time(function, repeats=5, clock=time.process_time):
    """The least of several timings. Pass `clock=time.perf_counter` for elapsed time."""
    timings = []
    for _ in range(repeats):
        start = clock()
        function()
        timings.append(clock() - start)
    return min(timings)


def run_process(*arguments, repeats=3, cwd=None, env=None):
    """The least elapsed time, CPU time and peak memory of a program that must succeed."""
    runs = []
    for _ in range(repeats):
        with tempfile.TemporaryFile() as messages:
            start = time.perf_counter()
            process = subprocess.Popen(
                list(map(str, arguments)), stdout=subprocess.DEVNULL, stderr=messages, cwd=cwd, env=env
            )
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            if process.returncode:
                messages.seek(0)
                raise RuntimeError(f"{arguments} failed:\n{messages.read().decode()}")
        kilobytes = usage.ru_maxrss / (1024 if sys.platform == "darwin" else 1)
        runs.append((time.perf_counter() - start, usage.ru_utime + usage.ru_stime, kilobytes / 1024))
    return Usage(*map(min, zip(*runs, strict=True)))
