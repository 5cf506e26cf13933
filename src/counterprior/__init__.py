"""Does a Bayesian conclusion survive its assumptions?

>>> import counterprior
>>> result = counterprior.trial("rate ratio 0.87 (95% CI 0.75-1.01)", meaningful=0.85)
>>> result.table("probability").query("title == 'Any benefit'").probability.round(2).tolist()
[0.97, 0.97, 0.93, 0.99, 0.91]
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from counterprior.errors import Ambiguous, InputError, NotAvailable
from counterprior.version import __version__

if TYPE_CHECKING:
    from counterprior.api.result import Result

# Imported when first used, so that a command pays only for what it needs.
_MODULES = {
    "trial": "trial",
    "single_arm": "single_arm",
    "meta": "network",
    "network": "network",
    "linear": "linear",
    "arms": "arms",
    "draws": "draws",
    "run": "run",
    "example": "example",
    "prior": "prior",
    "design": "design",
    "calibrate": "calibrate",
    "load": "result",
    "Result": "result",
}
_PACKAGES = ("priors", "distributions", "models", "checks", "decision", "borrowing")

__all__ = ["Ambiguous", "InputError", "NotAvailable", "Result", "__version__"]
__all__ += _MODULES


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return getattr(import_module(f"{__name__}.api.{_MODULES[name]}"), name)
    if name in _PACKAGES:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"counterprior has no {name!r}")


def __dir__() -> list[str]:
    return sorted({*__all__, *_PACKAGES})
