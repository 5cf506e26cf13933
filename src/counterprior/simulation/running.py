"""Run a study's blocks here, on all cores or on a cluster, and pick up where an interrupted run stopped.

Blocks are fixed by the study alone and are tallied in order, so the digits do not depend on who ran them.
"""

import asyncio
import hashlib
import os
import signal
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Protocol, Self, TypeVar
from zipfile import BadZipFile

import numpy as np
from threadpoolctl import threadpool_limits

from counterprior import progress
from counterprior.errors import InputError
from counterprior.numerics.arrays import Array

_CHUNK_SECONDS, _LARGEST_CHUNK = 0.3, 16
_CHUNKS_IN_FLIGHT = 64
# Starting workers takes about half a second.
_WORTH_SHARING_SECONDS = 1.5
_CONNECTION_SECONDS = 10


class Counts(Protocol):
    """A dataclass of arrays, of which `done` is the number of blocks that they hold."""

    done: Array


Block = TypeVar("Block")
Found = TypeVar("Found")
Tally = TypeVar("Tally", bound=Counts)


@dataclass(frozen=True)
class Workers:
    """Who does the work: an `executor`; or the Dask cluster at `scheduler`; or `count` local processes."""

    count: int | None = None
    scheduler: str | None = None
    executor: Executor | None = None

    @classmethod
    def checked(cls, count: int | None, scheduler: str | None, executor: Executor | None) -> Self:
        if count is not None and count < 1:
            raise InputError(f"workers must be at least 1, but is {count}.")
        places = {"workers": count, "scheduler": scheduler, "executor": executor}
        if len(chosen := [name for name, place in places.items() if place is not None]) > 1:
            raise InputError(f"{' and '.join(chosen)} each say where the work goes. Give one of them.")
        return cls(count, scheduler, executor)


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "counterprior")


@dataclass
class Checkpoints:
    """Progress is saved in `folder` every `seconds`, and on an interruption. `study` identifies the input.

    After a run, `resumed` is the number of blocks that were not repeated, and `problem` says why progress
    could not be saved, if it could not.
    """

    folder: Path
    study: str
    seconds: float = 3.0
    resumed: int = 0
    problem: str | None = None

    def place(self, kind: str, first: bytes) -> Path:
        """The `first` block's results are part of the name, so that changed code starts afresh."""
        return self.folder / f"{kind}-{hashlib.sha256(self.study.encode() + first).hexdigest()[:24]}.npz"

    def load(self, path: Path, tally: Tally) -> Tally | None:
        """Fill an empty tally. A count that an earlier format lacks stays at zero."""
        try:
            with path.open("rb") as stream, np.load(stream) as stored:
                for name, counts in vars(tally).items():
                    if name in stored:
                        np.put(counts, stored[f"{name}_places"], stored[name])
        except (OSError, ValueError, LookupError, EOFError, BadZipFile):
            return None
        self.resumed = int(tally.done)
        return tally if self.resumed else None

    def save(self, path: Path, tally: Counts) -> None:
        scratch = path.with_suffix(f".{os.getpid()}.npz")
        # Most bins are empty.
        filled: dict[str, Any] = {}
        for name, counts in vars(tally).items():
            places = np.flatnonzero(counts)
            filled |= {f"{name}_places": places, name: np.take(counts, places)}
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            np.savez(scratch, **filled)
            scratch.replace(path)
        except OSError as error:
            self.problem = f"Progress could not be saved in {self.folder}: {error.strerror}."
        finally:
            with suppress(OSError):
                scratch.unlink()


def run_blocks(
    blocks: Sequence[Block],
    simulate: Callable[[Block], Found],
    empty: Callable[[], Tally],
    add: Callable[[Tally, Block, Found], None],
    place: Callable[[Found], Path],
    workers: Workers,
    checkpoints: Checkpoints,
) -> Tally:
    """`simulate` each block, and `add` what it found to an `empty` tally. The first gives the checkpoint's `place`."""
    progress.report("Simulating", 0, len(blocks))
    started = time.perf_counter()
    (first,) = simulate_chunk(simulate, blocks[:1])
    seconds_each = time.perf_counter() - started
    path = place(first)
    if (tally := checkpoints.load(path, empty())) is None:
        tally = empty()
        add(tally, blocks[0], first)
    left, whole, saved = blocks[int(tally.done) :], True, time.monotonic()
    try:
        with (
            _executor(workers, seconds_each * len(left)) as executor,
            closing(_results(simulate, left, executor, seconds_each)) as results,
        ):
            for block, found in zip(left, results, strict=True):
                whole = False
                add(tally, block, found)
                whole = True
                if time.monotonic() - saved > checkpoints.seconds:
                    checkpoints.save(path, tally)
                    saved = time.monotonic()
                progress.report("Simulating", int(tally.done), len(blocks))
    except KeyboardInterrupt:
        if whole:
            checkpoints.save(path, tally)
        raise
    if not checkpoints.problem and os.path.exists(path):
        path.unlink(missing_ok=True)
    return tally


def simulate_chunk(simulate: Callable[[Block], Found], blocks: Sequence[Block]) -> list[Found]:
    # How a product is split between threads could change its last digit, and the cores are busy anyway.
    with threadpool_limits(1):
        return [simulate(block) for block in blocks]


def _results(
    simulate: Callable[[Block], Found],
    blocks: Sequence[Block],
    executor: Executor | None,
    seconds_each: float,
) -> Generator[Found, None, None]:
    """Each block's results, in order. Only so many are asked for ahead, which bounds the memory."""
    size = int(np.clip(_CHUNK_SECONDS / seconds_each, 1, _LARGEST_CHUNK))
    chunks = (blocks[start : start + size] for start in range(0, len(blocks), size))
    waiting: deque[Future[list[Found]]] = deque()
    for chunk in chunks:
        if executor is None:
            yield from simulate_chunk(simulate, chunk)
            continue
        waiting.append(executor.submit(_sendable(partial(simulate_chunk, simulate, chunk))))
        if len(waiting) >= max(_CHUNKS_IN_FLIGHT, 2 * (os.cpu_count() or 1)):
            yield from waiting.popleft().result()
    while waiting:
        yield from waiting.popleft().result()


def _sendable(task: Callable[[], list[Found]]) -> Any:
    """Models and priors may hold closures, which the standard library's executors cannot pickle."""
    import loky

    return loky.wrap_non_picklable_objects(task, keep_wrapper=False)


@contextmanager
def _executor(workers: Workers, seconds: float) -> Iterator[Executor | None]:
    with ExitStack() as stack:
        if workers.executor is not None:
            yield workers.executor
        elif workers.scheduler is not None:
            yield _cluster(workers.scheduler, stack)
        elif workers.count == 1 or (workers.count is None and seconds < _WORTH_SHARING_SECONDS):
            yield None
        else:
            import loky

            # Ctrl-C is for the main process, which saves its progress and then ends the workers.
            pool = loky.ProcessPoolExecutor(
                min(workers.count or loky.cpu_count(), 4 * loky.cpu_count()),
                initializer=signal.signal,
                initargs=(signal.SIGINT, signal.SIG_IGN),
                env={"OPENBLAS_NUM_THREADS": "1"},
            )
            stack.callback(lambda: pool.shutdown(kill_workers=True))
            yield pool


def _cluster(address: str, stack: ExitStack) -> Executor:
    try:
        from distributed import Client
        from distributed.comm import connect
    except ImportError:
        raise InputError(
            'a scheduler needs Dask. Install it with: pip install "counterprior[dask]"'
        ) from None

    async def knock() -> None:
        await (await connect(address, timeout=_CONNECTION_SECONDS)).close()

    try:
        # A client that fails to connect hangs, and then prints a traceback. A notebook's thread has its own loop.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, knock()).result()
        client = stack.enter_context(Client(address, timeout=_CONNECTION_SECONDS, set_as_default=False))
    except (OSError, ValueError) as error:
        raise InputError(
            f'no Dask scheduler answers at "{address}": {error}. Give its address, such as '
            "tcp://127.0.0.1:8786."
        ) from None
    executor: Executor = client.get_executor(pure=False)
    return executor
