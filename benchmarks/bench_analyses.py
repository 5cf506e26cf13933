"""Whole analyses, beside release 0.1.0 (taken from the git history) and the peers, all timed in this run.

Some tables wait until they are read, so each job asks for all of them, as the release always made them.
"""

import json
import os
import subprocess
import sys
import tarfile
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from bench_commands import studies
from bench_network import NETWORKS, best_jags_seconds, simulated
from harness import Comparison, Usage, run_process

ROOT = Path(__file__).resolve().parents[1]
RELEASE = "69065a6"
# Each repeat gets other data, so that no cache of an earlier repeat can serve it.
TIMER = """
import json, sys, time, counterprior
{setup}
runs = []
for k in range({repeats} + 1):
    start = time.perf_counter(), time.process_time()
    {call}
    runs.append((time.perf_counter() - start[0], time.process_time() - start[1]))
print(json.dumps([min(each) for each in zip(*runs[1:])]))
"""


def environment(source):
    return os.environ | {"PYTHONPATH": os.pathsep.join([str(source), str(ROOT / "benchmarks")])}


def unpack_release(folder):
    archive = folder / "release.tar"
    subprocess.run(["git", "archive", "--output", archive, RELEASE, "src"], cwd=ROOT, check=True)
    with tarfile.open(archive) as files:
        files.extractall(folder, filter="data")
    subprocess.run([sys.executable, "-m", "compileall", "-q", folder / "src"], check=True)
    return folder / "src"


def command(source, *arguments, repeats=1):
    program = sys.executable, "-m", "counterprior"
    return run_process(*program, *arguments, "--json", repeats=repeats, env=environment(source))


def in_python(source, call, setup="", repeats=5):
    script = TIMER.format(call=call, setup=setup, repeats=repeats)
    output = subprocess.check_output([sys.executable, "-c", script], env=environment(source))
    return Usage(*json.loads(output), megabytes=0)


def beside(task, ours, name, peer, **target):
    return Comparison(task, ours.wall, name, peer.wall, "s", cpu=(ours.cpu, peer.cpu), **target)


def against_jags(sources):
    for (name, (path, upper, stated, _)), target in zip(NETWORKS.items(), (3, 8), strict=True):
        now, old = (command(source, "network", path, repeats=3) for source in sources)
        seconds = best_jags_seconds(path, upper)
        jags = Usage(seconds or stated, seconds or stated, 0)
        task = f"The {name} network, five priors and all checks, whole command"
        yield beside(task, now, "one JAGS run", jags, faster=target, stated=seconds is None)
        yield beside("The same", now, "0.1.0", old, faster=0)


def against_arviz(sources):
    setup = "from bench_draws import peer, simulated; tree = simulated(1000)"
    now, old = (in_python(source, "counterprior.draws(tree).tables", setup, repeats=9) for source in sources)
    peer = in_python(sources[0], "peer(tree)", setup, repeats=3)
    yield beside("`draws`, 4,000 × 1,000 in memory", now, "arviz-stats", peer, faster=10)
    yield beside("The same", now, "0.1.0", old, faster=0)


def small_analyses(sources, folder, rng):
    paths = [str(studies(folder / f"six{k}.csv", 6, 2, rng)) for k in range(6)]
    for task, call in {
        "`meta` on six studies of counts, in Python": f"counterprior.meta({paths}[k], better='lower').tables",
        "`trial` on two arms of counts, in Python": (
            "counterprior.trial(f'{131 + k}/802 vs {164 + k}/795', measure='RR', meaningful=0.9, better='lower')"
            ".tables"
        ),
    }.items():
        now, old = (in_python(source, call) for source in sources)
        yield beside(task, now, "0.1.0", old, faster=4)


def large_analyses(sources, folder, rng):
    def both(kind, path):
        return [command(source, kind, path, "--better", "lower") for source in sources]

    for task, kind, path in (
        ("`meta` on 150 studies", "meta", studies(folder / "150.csv", 150, 2, rng)),
        ("`network`, 250 studies of 20 treatments", "network", studies(folder / "250.csv", 250, 20, rng)),
        ("`network`, 500 studies of 50 treatments", "network", simulated(folder / "500.csv", 500, 50)),
    ):
        now, old = both(kind, path)
        yield beside(f"{task}, whole command", now, "0.1.0", old, faster=3)
    yield Comparison("The same", now.megabytes, "limit", 2000, "MB", within=1)
    fewer, more = (both("meta", studies(folder / f"{count}.csv", count, 2, rng)) for count in (300, 3000))
    row = beside("`meta` on 3,000 studies, whole command", more[0], "300 studies", fewer[0], within=11)
    yield row
    yield beside("The same", more[0], "0.1.0", more[1], faster=0)
    memory = Comparison("The same", more[0].megabytes, "limit", 1000, "MB", within=1)
    yield memory
    yield replace(memory, peer_name="0.1.0", peer=more[1].megabytes, within=None)


def measure():
    rng = np.random.default_rng(22)
    with tempfile.TemporaryDirectory() as scratch:
        sources = ROOT / "src", unpack_release(Path(scratch))
        yield from against_jags(sources)
        yield from against_arviz(sources)
        yield from small_analyses(sources, Path(scratch), rng)
        yield from large_analyses(sources, Path(scratch), rng)
