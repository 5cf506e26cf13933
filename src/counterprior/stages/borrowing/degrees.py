"""Results at several degrees of borrowing, and where the conclusion tips over the vague part's weight and width."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from counterprior import progress
from counterprior.analysis.case import Case
from counterprior.analysis.dials import Chart, tipping_rows
from counterprior.analysis.refitting import read_or_nan, read_or_none, with_priors
from counterprior.analysis.sweep import Sweep
from counterprior.checks.tipping import Map, Scan, against, scan
from counterprior.distributions import Distribution, Mixture
from counterprior.findings import Findings, Label, Part, Row, wording
from counterprior.findings.tables.borrowing import BORROWING_DEGREES, BORROWING_TIPPING
from counterprior.findings.tables.checks import TIPPING
from counterprior.models.base import Fit
from counterprior.numerics.arrays import Array, floats
from counterprior.priors.robustness import RobustPrior
from counterprior.stages.estimates import summary_columns

_VAGUE_WEIGHTS = (0.0, 0.1, 0.25, 0.5, 0.75, 0.9, 1.0)
# As multiples of the stated width.
_WIDTHS = (0.25, 0.5, 1.0, 2.0, 4.0)
_ANSWERS = ("holds", "does not hold")
DIAL = "vague_weight"


@dataclass(frozen=True)
class Borrower:
    """One case's prior on one parameter, as an informative and a vague part.

    For a prior that was not stated as robust, `stated` is False and the vague part has been added with no weight.
    """

    sweep: Sweep
    case: Case
    parameter: str
    prior: RobustPrior
    stated: bool

    @property
    def tag(self) -> Row:
        return {**self.case.tag, "parameter": self.parameter}

    def refit(self, prior: Distribution) -> Case:
        return with_priors(self.case, {self.parameter: prior})

    def fit(self, prior: Distribution) -> Fit | None:
        return read_or_none(partial(self.refit, prior), lambda moved: moved.fit)

    def chance(self, fit: Fit | None) -> float:
        """The probability of the conclusion; NaN where that is not known."""
        if fit is None or (conclusion := self.sweep.conclusion) is None:
            return np.nan
        fitted = partial(replace, self.case, fit=fit)
        return float(read_or_nan(fitted, lambda moved: self.sweep.probability(moved.fit, conclusion)))

    def vague(self, width: float) -> Distribution:
        """Discounted, not widened, since `widen` leaves a uniform prior as it is."""
        return self.prior.vague.discount(width**-2)

    def along_weight(self, width: float, informative: float) -> Callable[[Array], Array]:
        """The conclusion's probability as a function of the vague weight w, from two more fits.

        It is the average of the parts' probabilities, with odds w/(1 − w) × B on the vague one. The Bayes
        factor B is read from the fit at w = ½, so that no marginal likelihood is needed.
        """
        vague = self.vague(width)
        alone, even = (
            self.chance(self.fit(vague)),
            self.chance(self.fit(RobustPrior(self.prior.informative, vague, 0.5))),
        )
        share = (
            0.5
            if alone == informative
            else np.clip((even - informative) / (alone - informative), 1e-15, 1 - 1e-15)
        )
        return lambda w: floats(
            informative + (alone - informative) * w * share / (w * share + (1 - w) * (1 - share))
        )


def posterior_weights(
    borrower_fit: Callable[[Distribution], Fit | None], prior: Mixture, fit: Fit, name: str
) -> Array:
    """Of each part of a mixture prior on `name`; NaN where the model can give neither them nor marginal likelihoods."""
    if name in fit and isinstance(posterior := fit[name], Mixture) and posterior.names == prior.names:
        return floats(posterior.weights)
    if fit.log_marginal is None:
        return np.full(len(prior.parts), np.nan)
    fits = [borrower_fit(part) for part in prior.parts]
    logs = np.array([each and each.log_marginal for each in fits], dtype=float)
    terms = floats(prior.weights) * np.exp(logs - logs.max())
    return floats(terms / terms.sum())


def add_degrees(borrower: Borrower, findings: Findings) -> None:
    findings.add(BORROWING_DEGREES, _degree_rows(borrower))
    if borrower.sweep.conclusion is not None:
        _add_tipping(borrower, borrower.sweep.conclusion.text, findings)


def _degree_rows(borrower: Borrower) -> Iterator[Row]:
    sweep, prior, stated = borrower.sweep, borrower.prior, round(float(borrower.prior.vague_weight), 12)
    quantity = sweep.evidence.reported(borrower.case.fit)[0]
    for weight in progress.track(sorted({*_VAGUE_WEIGHTS, stated}), "Varying the borrowing"):
        mixed = RobustPrior(prior.informative, prior.vague, weight)
        fit = borrower.fit({0.0: prior.informative, 1.0: prior.vague}.get(weight, mixed))
        row = borrower.tag | {DIAL: weight, "stated": weight == stated, "quantity": quantity}
        row |= {"vague": format(prior.vague), "certainty": sweep.question.certainty}
        if fit is None:
            yield row | {"reliable": False, "note": "The model could not be fitted under this prior."}
            continue
        after = (
            weight if weight in (0, 1) else posterior_weights(borrower.fit, mixed, fit, borrower.parameter)[1]
        )
        yield row | {
            "posterior_vague_weight": after,
            **summary_columns(fit[quantity], sweep.question.level),
            "statement": sweep.conclusion.text if sweep.conclusion else None,
            "probability": borrower.chance(fit),
            "reliable": fit.accuracy.reliable,
            "note": None if fit.accuracy.reliable else fit.accuracy.note,
        }


def _add_tipping(borrower: Borrower, statement: str, findings: Findings) -> None:
    certainty, case = borrower.sweep.question.certainty, borrower.case
    informative = borrower.chance(borrower.fit(borrower.prior.informative))

    def scan_at(width: float) -> Scan:
        chance = borrower.along_weight(width, informative)
        return scan(lambda weights: against(chance(weights), certainty), 0, 1)

    scans = {width: scan_at(width) for width in progress.track(_WIDTHS, "Varying the vague part")}
    for width, found in scans.items():
        vague = borrower.vague(width)
        shared = borrower.tag | {"width": width, "vague": format(vague), "vague_sd": vague.sd}
        for row in tipping_rows(case, statement, DIAL, found, _ANSWERS):
            rest = None if row["value"] is None else 1 - row["value"]
            findings.add(BORROWING_TIPPING, [shared | row | {"informative_weight": rest}])
    has_own_dial = bool(borrower.sweep.dials_in(case))
    if borrower.stated and not has_own_dial:
        findings.add(TIPPING, tipping_rows(case, statement, DIAL, scans[1.0], _ANSWERS))
        findings.add_labels({DIAL: Label("Weight of the vague part")})
    if not has_own_dial:
        findings.say(_sentence(borrower, statement, scans), Part.HANGS_ON, lead=bool(scans[1.0].crossings))
    # A dial's own sentence says where it tips, and only a stated vague part has a width to doubt.
    if (
        scans[1.0].crossings
        and (borrower.stated or not has_own_dial)
        and not any(each.unknown for each in scans.values())
    ):
        findings.say(_widths_sentence(scans), Part.HANGS_ON)

    def chart() -> Chart:
        weights, widths = np.linspace(0, 1, 101), np.geomspace(_WIDTHS[0], _WIDTHS[-1], 17)
        chances = np.stack([borrower.along_weight(width, informative)(weights) for width in widths])
        return Chart(
            case.prior,
            Label("Weight of the vague part"),
            Label("Width of the vague part, as a multiple of that stated", "log"),
            Map(weights, np.log(widths), against(chances, certainty)),
            {"As stated": (float(borrower.prior.vague_weight), 0.0)},
        )

    findings.defer("borrowing_map", chart)


def _widths_sentence(scans: dict[float, Scan]) -> str:
    values = [1 - each.value for found in scans.values() for each in found.crossings]
    spread = " to ".join(dict.fromkeys(wording.number(end(values), 2) for end in (min, max)))
    return (
        "With a vague part from a quarter to four times as wide, the conclusion tips at a weight on the earlier "
        f"evidence of {spread}{', or it does not tip at all' if len(values) < len(scans) else ''}."
    )


def _sentence(borrower: Borrower, statement: str, scans: dict[float, Scan]) -> str:
    usual = scans[1.0]
    where = f'Under "{borrower.case.prior}"' + ("" if borrower.stated else " mixed with a vague prior")
    start = f"{where}, the conclusion {statement}"
    if any(found.unknown for found in scans.values()):
        return f"{start} could not be followed over every degree of borrowing."
    if not usual.crossings:
        answer = "holds" if usual.answers[0] == 0 else "is not reached"
        tips = any(found.crossings for found in scans.values())
        caveat = ", though another width of the vague part can change that" if tips else ""
        return f"{start} {answer} with any weight on the earlier evidence, from none to all{caveat}."
    crossing = usual.crossings[0]
    side = "at least" if crossing.below == 0 else "at most"
    return f"{start} needs a weight of {side} {wording.number(1 - crossing.value)} on the earlier evidence."
