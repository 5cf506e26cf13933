"""A seed in place of a generator."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np


def take_seeds(owner: type, name: str) -> None:
    """Let the class's own method of `(n, rng)` take whatever `np.random.default_rng` does."""
    method: Callable[..., Any] | None = vars(owner).get(name)
    if method is None:
        return

    @wraps(method)
    def seeded(self: Any, n: int, rng: np.random.Generator | int) -> Any:
        return method(self, n, np.random.default_rng(rng))

    setattr(owner, name, seeded)
