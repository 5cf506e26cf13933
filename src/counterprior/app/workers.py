"""A process that waits, with its imports done, to carry out jobs. It can be stopped at any point."""

import multiprocessing
import signal
import time
from collections.abc import Generator
from contextlib import suppress
from threading import Lock
from typing import Any

from counterprior import progress

Event = dict[str, Any]

_BEAT_SECONDS = 0.05
_GRACE_SECONDS = 0.4  # for a job to stop by itself, which spares the start of a new process
_LOST = "The analysis stopped without an answer; the computer may have run out of memory. Try again."


class Worker:
    """Does one job at a time. On the pipe, None means "stop" on the way there and "finished" on the way back."""

    def __init__(self) -> None:
        self._busy, self._changing = Lock(), Lock()
        self._closed = False
        self._start()

    def do(self, job: dict[str, Any]) -> Generator[Event | None, None, None]:
        """The job's events, with None at short intervals between them. Closing the iterator cancels the job."""
        while not self._busy.acquire(timeout=_BEAT_SECONDS):
            yield None
        try:
            if not self.process.is_alive():
                self._restart()
            self._pipe.send(job)
            while True:
                if not self._pipe.poll(_BEAT_SECONDS):
                    yield None
                elif event := self._pipe.recv():
                    yield event
                else:
                    return
        except GeneratorExit:
            self._cancel()
            raise
        except (EOFError, OSError):
            self._restart()
            yield {"problem": {"message": [{"text": _LOST}], "readings": []}}
        finally:
            self._busy.release()

    def close(self) -> None:
        self._closed = True
        self._restart()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self.process = context.Process(target=_work, args=(theirs,), daemon=True)
        self.process.start()
        theirs.close()

    def _restart(self) -> None:
        with self._changing:
            self.process.kill()
            self.process.join()
            if not self._closed:
                self._start()

    def _cancel(self) -> None:
        deadline = time.monotonic() + _GRACE_SECONDS
        with suppress(EOFError, OSError):
            self._pipe.send(None)
            while (left := deadline - time.monotonic()) > 0 and self._pipe.poll(left):
                if self._pipe.recv() is None:
                    return
        self._restart()


class _Cancelled(BaseException):
    """Not an Exception, so that nothing on the way up takes it for a failure."""


def _work(pipe: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches us too, and the server will stop us
    from counterprior.app.jobs import Jobs

    jobs = Jobs()
    told = 0.0

    def listen(task: str, done: int, total: int) -> None:
        nonlocal told
        if time.monotonic() - told > _BEAT_SECONDS:
            if pipe.poll():
                raise _Cancelled
            pipe.send({"progress": {"task": task, "done": done, "total": total}})
            told = time.monotonic()

    with suppress(EOFError, OSError), progress.listening(listen):  # until the server has gone
        while True:
            if job := pipe.recv():
                with suppress(_Cancelled):
                    for event in jobs.do(**job):
                        pipe.send(event)
                pipe.send(None)
