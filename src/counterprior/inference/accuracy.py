"""How a posterior was computed, and how far its numbers can be trusted."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Accuracy:
    """How a fit was computed. `error` estimates the numerical error of a mean, in posterior SDs."""

    method: str
    error: float | None = 0.0
    pareto_k: float | None = None
    reliable: bool = True
    note: str | None = None

    def doubted(self, note: str | None) -> "Accuracy":
        """The same, but marked as unreliable if `note` gives a reason."""
        return self if note is None else replace(self, reliable=False, note=note)
