"""Progress of long work. Library code reports it; only the front ends show it."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")
Listener = Callable[[str, int, int], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Call `listener(task, done, total)` for all progress made inside."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report(task: str, done: int = 0, total: int = 1) -> None:
    if listener := _listener.get():
        listener(task, done, total)


def track(items: Collection[Item], task: str) -> Iterator[Item]:
    """Iterate over `items`, reporting each as a step of `task`."""
    for done, item in enumerate(items):
        report(task, done, len(items))
        yield item
