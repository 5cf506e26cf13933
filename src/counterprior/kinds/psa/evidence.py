"""A sheet of simulations in an analysis: its strategies are the decision, and its inputs take the priors."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from operator import itemgetter

import numpy as np

from counterprior.analysis.decision_spec import DecisionTable
from counterprior.analysis.evidence import Evidence
from counterprior.analysis.shorthand import MAIN_PARAMETER
from counterprior.analysis.spec import LikelihoodSpec, PriorSpec, Spec
from counterprior.errors import Ambiguous, InputError, located, suggestion
from counterprior.findings import Findings, Part, Status, wording
from counterprior.inputs.draws import SavedDraws
from counterprior.inputs.files import Files
from counterprior.kinds.psa.explained import share_explained
from counterprior.kinds.psa.gathering import gather
from counterprior.kinds.psa.keys import PsaKeys
from counterprior.kinds.psa.model import SheetModel
from counterprior.kinds.psa.reading import read_simulations
from counterprior.kinds.psa.tables import EVIDENCE, SHIFTS, STRATEGIES
from counterprior.models.base import Fit, Likelihood, Priors
from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.draw_matrix import DrawMatrix
from counterprior.priors.context import Context
from counterprior.priors.language import parsed, resolve

AS_DRAWN = "As drawn"
UNUSED_OPTIONS = (
    *("meaningful", "target", "margin", "baseline_risk", "probabilities", "conclusion", "certainty"),
    *("community", "likelihoods", "ess_method", "checks", "distance", "borrowing", "utility", "quantities"),
)
_UNRELATED = (
    "no cost or effect follows the inputs beyond chance, so their rows may not be the same simulations."
)
_MEND_THE_ROWS = "record every input beside its own results, in one run of the model."
_OTHER_UTILITIES = ("utility", "highest", "lowest", "worth", "cost", "effect", "inputs", "samples", "stages")


class PsaEvidence(Evidence):
    """`inputs` are the draws of each input, in the order of the model's rows."""

    keys: PsaKeys

    def __init__(self, keys: PsaKeys, spec: Spec, files: Files) -> None:
        super().__init__(keys, spec, files)
        table = spec.decision or DecisionTable()
        _refuse_unused(spec, table)
        if table.willingness_to_pay is None:
            raise Ambiguous(
                "What is one unit of effect worth? The choice of strategy turns on it.",
                {
                    "a threshold such as 20,000 a QALY": "--willingness-to-pay 20000 (in a file, under [decision])"
                },
            )
        dials = {name: floats(dial.value) for name, dial in spec.dials.items()}
        with located("decision.willingness_to_pay"):
            self._threshold = float(parsed(str(table.willingness_to_pay)).numbers(dials))
        sheet = gather(keys, files)
        self.source = sheet.source
        self.read = read = read_simulations(
            sheet, keys, table.comparator, spec.question.better, self._threshold
        )
        if read.unrelated and (table.evppi or table.evsi or keys.drawn_from or spec.priors):
            raise InputError(f"{self.source}: {_UNRELATED} To value or change an input, {_MEND_THE_ROWS}")
        self.warnings += read.notes
        self.direction = read.direction
        outcomes = {"cost": read.costs, "effect": read.effects}
        columns = {f"{role}[{name}]": x for role, each in outcomes.items() for name, x in each.items()}
        self._saved = _shuffled(read.inputs | columns)
        self.inputs: Mapping[str, Array] = {
            name: self._saved.matrix.parts[place][0] for place, name in enumerate(read.inputs)
        }
        whole = {
            role: {name: itemgetter(f"{role}[{name}]") for name in each} for role, each in outcomes.items()
        }
        settled = {"comparator": read.comparator, "effect_unit": table.effect_unit or read.unit}
        self.spec = spec.model_copy(update={"decision": table.model_copy(update=whole | settled)})
        self._model = SheetModel(self._saved, self._drawn_from())

    @property
    def title(self) -> str:
        return "Cost-effectiveness from a model's simulations"

    @property
    def parameters(self) -> Sequence[str]:
        return list(self.inputs)

    def require_parameter(self, name: str) -> None:
        if name == MAIN_PARAMETER and name not in self.inputs:
            raise InputError(
                'say which input this distribution is for, as in "Dearer: price = gamma(mean=600, sd=50)".'
            )
        if name not in self.inputs:
            raise InputError(f'there is no input "{name}". {suggestion(name, self.inputs)}')

    def context(self, parameter: str) -> Context:
        return Context(parameter, files=self.files)

    def default_community(self) -> dict[str, PriorSpec]:
        return {
            AS_DRAWN: PriorSpec.model_validate(
                {"on": self.keys.drawn_from, "source": "The model as it was run"}
            )
        }

    def community(self, stated: dict[str, PriorSpec]) -> dict[str, PriorSpec]:
        if AS_DRAWN in stated:
            raise InputError(
                f'"{AS_DRAWN}" is the sheet as it stands. State its distributions in drawn_from.'
            )
        for title, member in stated.items():
            for name in member.on:
                with located(f'prior "{title}"'):
                    self.require_parameter(name)
                if name not in self.keys.drawn_from:
                    raise Ambiguous(
                        f'What was "{name}" drawn from? Another distribution is reached by dividing that one out. '
                        f"Its column has mean {self.inputs[name].mean():.3g} and SD {self.inputs[name].std():.3g}.",
                        {"the model's own distribution": f'--drawn-from "{name} = DISTRIBUTION"'},
                    )
        return self.default_community() | stated

    def default_likelihoods(self) -> dict[str, LikelihoodSpec]:
        return {AS_DRAWN: LikelihoodSpec(model="as_fitted()")}

    def model(self, likelihood: Likelihood) -> SheetModel:
        return self._model

    def headline(self, fit: Fit) -> Sequence[str]:
        return ()

    def checked(self, fit: Fit) -> Sequence[str]:
        return ()

    def opening(self) -> str:
        read = self.read
        others = [name for name in read.costs if name != read.comparator]
        subject = wording.listing(others) if len(others) <= 3 else f"{len(others)} strategies"
        unit = self.spec.decision.effect_unit if self.spec.decision else None
        return f"{subject} against {read.comparator}, where more {f'{unit} are' if unit else 'effect is'} better."

    def describe(self, findings: Findings) -> None:
        read, count = self.read, self._saved.count
        kind = "increments" if read.increments else "totals"
        words = (
            f"{count:,} simulations of {len(read.costs)} strategies ({kind}) and "
            f"{wording.counted(len(self.inputs), 'input')}"
        )
        row = {"read_as": words, "source": self.source, "simulations": count, "comparator": read.comparator}
        left_out = wording.listing(read.left_out, 40) if read.left_out else None
        findings.add(EVIDENCE, [row | {"increments": read.increments, "left_out": left_out}])
        findings.add(
            STRATEGIES,
            (
                {"strategy": name, "cost_column": c, "effect_column": e}
                for name, (c, e) in read.origins.items()
            ),
        )
        findings.describe_method(
            f"The analysis used {words} from the user's own economic model, taken as independent draws."
        )
        if read.unrelated:
            findings.say(f"The inputs were left out: {_UNRELATED}", Part.WARNING)
        elif not self.inputs:
            findings.warn(
                "The sheet has no inputs, so it cannot show which one the choice hangs on. Add their columns."
            )

    def next_step(self, findings: Findings) -> str:
        """For the verdict, once nothing is in doubt."""
        varied = {name for member in self.spec.priors.values() for name in member.on}
        nearest = [row["input"] for row in findings.rows(SHIFTS, status=Status.TIPS)]
        if self.read.unrelated:
            return f"Next, {_MEND_THE_ROWS}"
        if not self.inputs:
            return "Next, add the model's inputs to the sheet."
        if not nearest and self.leaves_much_unexplained:
            return "Next, add any inputs that the sheet lacks."
        if nearest:
            more = (
                " against its tipping point"
                if nearest[0] in varied
                else ", and try other distributions for it"
            )
            return f'Next, check the evidence for "{nearest[0]}"{more}.'
        return "Next, check the model's structure, which its simulations cannot test."

    @cached_property
    def explained(self) -> float | None:
        """The share of the variation in the best strategy's lead over the next that the inputs account for."""
        read = self.read
        benefits = [self._threshold * read.effects[name] - cost for name, cost in read.costs.items()]
        second, best = sorted(benefits, key=lambda each: each.mean())[-2:]
        return share_explained(list(read.inputs.values()), [best - second])

    @property
    def leaves_much_unexplained(self) -> bool:
        return self.explained is not None and self.explained < 0.5

    def _drawn_from(self) -> Priors:
        found = {}
        for name, stated in self.keys.drawn_from.items():
            with located("drawn_from"):
                self.require_parameter(name)
            with located(f"drawn_from.{name}"):
                found[name] = resolve(stated, self.context(name))
        return found


def _shuffled(columns: Mapping[str, Array]) -> SavedDraws:
    """Errors are found from batches of rows, and a sheet may have been sorted."""
    count = len(next(iter(columns.values())))
    order = np.random.default_rng(0).permutation(count)
    return SavedDraws("sheet", list(columns), DrawMatrix([x[order][None] for x in columns.values()]), [count])


def _refuse_unused(spec: Spec, table: DecisionTable) -> None:
    for name in UNUSED_OPTIONS:
        if name in spec.model_fields_set | spec.question.model_fields_set:
            raise InputError(f'"{name}" is not used with a sheet of simulations.')
    for name in _OTHER_UTILITIES:
        if name in table.model_fields_set:
            raise InputError(
                f"decision.{name} is not used with a sheet of simulations, which holds its own costs and effects. "
                "Name their columns under [evidence]."
            )
