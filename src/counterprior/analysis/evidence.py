"""What a kind of evidence supplies to an analysis."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, ClassVar

from counterprior.analysis.case import Case
from counterprior.analysis.question import ANY_BENEFIT, NON_INFERIORITY, Comparison
from counterprior.analysis.schema import Strict
from counterprior.analysis.spec import LikelihoodSpec, PriorSpec, Spec
from counterprior.errors import InputError, suggestion
from counterprior.findings import Findings, Label, Row
from counterprior.inputs.files import Files
from counterprior.models.base import Fit, Likelihood, Model, family_of
from counterprior.numerics.arrays import Array
from counterprior.priors.context import Context, Direction


class Keys(Strict):
    """A kind's `[evidence]` table. Fields with an `Option` are also flags and keywords, and this is their help."""

    @classmethod
    def from_arguments(cls, given: dict[str, Any]) -> dict[str, Any]:
        """The table for the arguments of a function or a command, which may take forms that a file does not."""
        return given

    @classmethod
    def takes_points(cls, given: Mapping[str, Any], points: float) -> bool:
        """Whether a threshold that is typed as `points`% is that number, and not its hundredth."""
        return False


class Evidence(ABC):
    """The data of one analysis, with the defaults and the wording that suit them."""

    # The analysis before the kind added anything to `spec`, from which it can be loaded again.
    given_spec: Spec
    # Whether the data describe single patients, and so must stay out of reports.
    confidential: bool = False
    # The question about a treatment against its control, where the evidence compares them.
    comparison: Comparison | None = None
    # Named communities besides "default" and "ladder": name -> function of the evidence and the arguments.
    communities: ClassVar[Mapping[str, Callable[..., dict[str, PriorSpec]]]] = {}

    def __init__(self, keys: Any, spec: Spec, files: Files) -> None:
        self.spec, self.files, self.question = spec, files, spec.question
        self.kind: str = spec.evidence["kind"]
        self.keys = keys
        self.direction: Direction | None = spec.question.better
        self.warnings: list[str] = []

    @property
    @abstractmethod
    def title(self) -> str:
        """The title of an analysis that was not given one."""

    @property
    @abstractmethod
    def parameters(self) -> Sequence[str]:
        """Every name that a prior may be put on. A prior that names none goes on the first."""

    @abstractmethod
    def context(self, parameter: str) -> Context:
        """The sweep adds the dials and the files."""

    @abstractmethod
    def default_community(self) -> dict[str, PriorSpec]:
        """The priors to compare when none are given; the first is the primary."""

    def community(self, stated: dict[str, PriorSpec]) -> dict[str, PriorSpec]:
        return stated or self.default_community()

    def default_priors(self, stated: Collection[str], likelihood: Likelihood) -> Mapping[str, str]:
        """Formulas for the parameters that one member of the community may leave out."""
        return {}

    @abstractmethod
    def default_likelihoods(self) -> dict[str, LikelihoodSpec]:
        """The likelihoods to compare when none are given; the first is the primary."""

    @abstractmethod
    def model(self, likelihood: Likelihood) -> Model:
        """Called once for each likelihood, so that a model can reuse work between priors."""

    def model_under(self, prior: str, likelihood: str, model: Model) -> Any:
        """The model of one pair, by their names. It is the likelihood's, unless the pair brings a fit of its own."""
        tables = (self.spec.priors.get(prior), self.spec.likelihoods.get(likelihood))
        if any(table and table.files is not None for table in tables):
            raise InputError('"files" hold a fit of your own, which only kind = "draws" can use.')
        return model

    def settings(self) -> Mapping[str, str]:
        """Formulas, which may use dials, for further settings that every likelihood takes."""
        return {}

    def reported(self, fit: Fit) -> Sequence[str]:
        """The quantities of the `posterior` table, the main one first."""
        return fit.names

    def checked(self, fit: Fit) -> Sequence[str]:
        """The quantities that the checks run on, the main one first. Derived quantities are added."""
        return self.reported(fit)

    def headline(self, fit: Fit) -> Sequence[str]:
        """The few quantities that the summary and the curves show. Empty if the kind words its own."""
        return self.reported(fit)[:1]

    def same_under_every_likelihood(self, quantity: str) -> bool:
        """False for one that changes its meaning, as a coefficient does with the link."""
        return True

    def labels(self) -> Mapping[str, Label]:
        """How quantities and parameters are shown, where their names alone will not do."""
        return {}

    def statements(self) -> Mapping[str, str]:
        """Title -> statement, for the probabilities that are given without being asked for."""
        return {}

    def default_conclusion(self) -> str | None:
        statements = self.statements()
        return statements.get(NON_INFERIORITY) or statements.get(ANY_BENEFIT)

    def subject(self) -> str | None:
        """What is set against what, to open the summary: "Aspirin against placebo"."""
        return None

    def opening(self) -> str:
        """The summary's first words: the subject, and which way is better."""
        subject = self.subject()
        if self.direction is None:
            return f"{subject}, with neither direction called better." if subject and self.comparison else ""
        return (
            f"{subject}, where {self.direction} is better."
            if subject
            else f"{self.direction.capitalize()} is better."
        )

    def marks(self) -> Mapping[str, float]:
        """Reference lines for figures of the main quantity, on the analysis scale."""
        return self.comparison.marks() if self.comparison else {}

    def log_likelihood(self, case: Case, values: Array) -> Array | None:
        """The likelihood curve of the main quantity, if it has one."""
        return None

    @abstractmethod
    def describe(self, findings: Findings) -> None:
        """Add the `evidence` table, which echoes what was read."""

    def exported(self, likelihoods: Sequence[str]) -> Sequence[str]:
        """The likelihoods whose draws are saved."""
        return likelihoods

    def saved(self, fit: Fit) -> Sequence[str]:
        """The quantities whose draws are saved."""
        return fit.names

    def describe_fit(self, case: Case[Any]) -> Row:
        """Further columns of the `fit` table."""
        return {}

    def describe_likelihood(self, case: Case[Any], formula: str) -> Row:
        """Further columns of the `likelihoods` table."""
        return {}

    def require_parameter(self, name: str) -> None:
        if name not in self.parameters and name not in map(family_of, self.parameters):
            raise InputError(
                f'there is no parameter "{name}" to put a prior on. {suggestion(name, self.parameters)}'
            )
