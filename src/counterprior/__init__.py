"""Does a Bayesian conclusion survive its assumptions?

>>> import counterprior
>>> result = counterprior.trial("rate ratio 0.87 (95% CI 0.75-1.01)", meaningful=0.85)
>>> result.table("probability").query("title == 'Any benefit'").probability.round(2).tolist()
[0.97, 0.97, 0.93, 0.99, 0.91]
"""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from counterprior import registry
from counterprior.errors import Ambiguous, InputError, NotAvailable
from counterprior.version import __version__

if TYPE_CHECKING:
    from counterprior.api.result import Result

_PACKAGES = ("priors", "distributions", "models", "checks", "decision", "borrowing")

__all__ = ["Ambiguous", "InputError", "NotAvailable", "Result", "__version__"]
__all__ += [name.replace("-", "_") for name in (*registry.KINDS, *registry.FUNCTIONS)]


def __getattr__(name: str) -> Any:
    """Each function is imported when it is first used, so that a command pays only for what it needs."""
    if name.replace("_", "-") in registry.KINDS or name in registry.FUNCTIONS:
        return import_module(f"{__name__}.api.public").public_function(name)
    if name == "Result":
        return import_module(f"{__name__}.api.result").Result
    if name in _PACKAGES:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"counterprior has no {name!r}")


def __dir__() -> list[str]:
    return sorted({*__all__, *_PACKAGES})


if "rpycall" in sys.modules:  # this Python runs inside R
    import_module(f"{__name__}.api.reticulate").connect(sys.modules[__name__])
