"""One prior under one likelihood, fitted."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic

from typing_extensions import TypeVar

from counterprior.models.base import Fit, Model, Priors

Dials = Mapping[str, Any]
AnyModel = TypeVar("AnyModel", bound=Model, default=Model, covariant=True)


@dataclass(frozen=True, eq=False)
class Case(Generic[AnyModel]):
    """One prior under one likelihood. `priors` includes the defaults and the likelihood's own."""

    prior: str
    likelihood: str
    definitions: Mapping[str, str]
    priors: Priors
    model: AnyModel
    fit: Fit
    dials: Dials

    @property
    def tag(self) -> dict[str, str]:
        """The columns that say which case a row belongs to."""
        return {"prior": self.prior, "likelihood": self.likelihood}

    @cached_property
    def prior_fit(self) -> Fit:
        return self.model.prior_fit(self.priors)
