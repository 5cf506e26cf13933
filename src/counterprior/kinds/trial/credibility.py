"""What it would take to change a trial's conclusion: the critical prior, and a map of all normal priors."""

from functools import partial

import numpy as np

from counterprior.analysis.dials import Chart, map_cells
from counterprior.analysis.refitting import read_or_nan, with_priors
from counterprior.analysis.sweep import Sweep
from counterprior.checks.credibility import Credibility, credibility, equivalent_trial, solved_credibility
from counterprior.checks.tipping import Map, against, scan_map
from counterprior.distributions import Normal
from counterprior.errors import InputError, NotAvailable
from counterprior.findings import Findings, Label, Part, Row, wording
from counterprior.findings.tables.checks import TIPPING
from counterprior.formulas import Formula
from counterprior.kinds.trial.evidence import TrialSweep
from counterprior.kinds.trial.reading import Reading
from counterprior.kinds.trial.tables import CREDIBILITY, PRIOR_MAP
from counterprior.models.observed import NormalEstimate
from counterprior.numerics.arrays import Array
from counterprior.stages.headline import in_sentence
from counterprior.stages.slips import plain_threshold

_CLOSED_FORM, _APPROXIMATE, _SOLVED = "closed form", "normal approximation", "solved"
_LIMITS = {"sceptical": "scepticism limit", "advocacy": "advocacy limit"}
_REFERENCES = (
    "Matthews RAJ. Beyond 'significance': principles and practice of the Analysis of Credibility. Royal "
    "Society Open Science 2018;5:171047.",
    "Held L, Matthews R, Ott M, Pawel S. Reverse-Bayes methods for evidence assessment and research "
    "synthesis. Research Synthesis Methods 2022;13:295-314.",
)


def challenge(sweep: TrialSweep, findings: Findings) -> None:
    """Add the `credibility` and `prior_map` tables. With no direction of benefit, the estimate's is taken."""
    evidence, case, certainty = sweep.evidence, sweep.primary, sweep.question.certainty
    model, control = evidence.on_its_own(case)
    reading, observed = evidence.reading, getattr(model, "observed", None)
    y, se = (reading.y, reading.se) if observed is None else (float(observed.estimate), float(observed.se))
    # A margin, or the conclusion's own threshold, takes the place of no effect: the sceptic is centred on it.
    usual = evidence.direction, evidence.comparison.boundary
    claim = _claim(sweep, reading) if sweep.question.conclusion else usual
    side, boundary = claim or usual
    own = side != usual[0] or not np.isclose(boundary, usual[1], rtol=1e-9, atol=0)
    beyond = y - boundary
    edge = np.exp(boundary) if reading.ratio else boundary
    statement = f"{'ratio' if reading.ratio else 'effect'} {'<' if beyond < 0 else '>'} {edge:.12g}"
    harm = side not in (None, "lower" if beyond < 0 else "higher")

    def chance(prior: Normal) -> Array:
        fit = model.fit({"effect": Normal(prior.location + boundary, prior.scale), **control})
        tail = fit["effect"].cdf if beyond < 0 else fit["effect"].sf
        return tail(boundary) + (0 if fit.accuracy.reliable else np.nan)

    # Matthews' formulas are what papers quote, but on sparse counts they can be out by a factor of two or more.
    normal = type(observed) is NormalEstimate
    methods = {_CLOSED_FORM if normal else _APPROXIMATE: partial(credibility, beyond, se, certainty)}
    if not normal and beyond != 0:
        methods[_SOLVED] = partial(solved_credibility, chance, beyond, se, certainty)
    for method, find in methods.items():
        shared = {"statement": statement, "method": method}
        try:
            found = find()
            if found.challenge == "advocacy" and harm:
                raise NotAvailable(
                    f"The estimate lies {'outside the conclusion' if own else 'on the side of harm'}, so no "
                    "fair-minded enthusiast is left convinced."
                )
        except (InputError, NotAvailable) as reason:
            findings.add(CREDIBILITY, [{**shared, "challenge": None, "limit": None, "note": str(reason)}])
            continue
        row = shared | _critical_prior(reading, found, boundary)
        findings.add(CREDIBILITY, [row])
        # Near the threshold, or with no effect in sight, the critical prior is too extreme to be worth a figure.
        extreme = abs(found.limit + boundary) >= (
            np.log(1000) if reading.ratio else 1 if reading.measure == "RD" else np.inf
        )
        sentence = _sentence(
            sweep, findings.label("effect"), row, boundary, harm=harm, own=own, extreme=extreme
        )
        dial = _LIMITS[found.challenge] + (f" ({method})" if method == _APPROXIMATE else "")
        tipped = {"prior": None, "likelihood": case.likelihood, "statement": statement, "dial": dial}
        findings.add(TIPPING, [{**tipped, "value": row["limit"], "note": sentence}])
        if claim and method != _APPROXIMATE and not extreme:
            findings.say(sentence, Part.DETAIL)
        findings.describe_method(
            "The prior that would change the result was found by Matthews' analysis of credibility.",
            *_REFERENCES,
        )
    if "effect" in case.priors:
        _add_map(sweep, findings, sweep.conclusion or sweep.formula(statement), y, se, boundary)


def _claim(sweep: Sweep, reading: Reading) -> tuple[str, float] | None:
    """The side and the boundary of a conclusion that is a plain threshold on the effect."""
    found = plain_threshold(sweep.conclusion) if sweep.conclusion else None
    if found is None or found[0] not in ("effect", "ratio" if reading.ratio else "difference"):
        return None
    name, below, bound = found
    if name == "ratio" and bound <= 0:
        return None
    return "lower" if below else "higher", float(np.log(bound)) if name == "ratio" else bound


def _critical_prior(reading: Reading, found: Credibility, boundary: float) -> Row:
    prior, limit = found.prior, found.limit + boundary
    mean = float(prior.mean) + boundary
    lower, upper = sorted([2 * mean - limit, limit])
    row: Row = {"challenge": found.challenge, "limit": limit, "mean": mean, "sd": prior.sd}
    row |= {"lower": lower, "upper": upper, "variance_ratio": found.variance_ratio}
    row |= {"credibility_ratio": found.credibility_ratio, "note": None}
    if reading.measure == "OR" and reading.arms and found.challenge == "sceptical" and not boundary:
        risk = sum(arm.events or 0 for arm in reading.arms) / sum(arm.size for arm in reading.arms)
        events, others = equivalent_trial(float(prior.sd), risk)
        row |= {"events_per_arm": events, "non_events_per_arm": others}
    return row


def _sentence(
    sweep: Sweep, label: Label, row: Row, boundary: float, *, harm: bool, own: bool, extreme: bool
) -> str:
    good, bad = ("non-inferiority", "inferiority") if boundary else ("a benefit", "harm")
    result = f"finding of {bad}" if harm else "result"
    if own:
        good, result = row["statement"], f"finding that {row['statement']}"
    name, noun = "(Matthews' analysis of credibility)", in_sentence(label.title)
    if row["challenge"] == "sceptical":
        if extreme:
            return f"Even the mildest sceptic would not accept the trial's own {result} {name}."
        level = wording.given(100 * (2 * sweep.question.certainty - 1))
        return (
            f"A sceptic would not accept the trial's own {result} if, beforehand, they were {level}% sure that "
            f"the {noun} lay within {wording.interval(row['lower'], row['upper'], label)} {name}."
        )
    span = wording.interval(min(boundary, row["mean"]), max(boundary, row["mean"]), label).replace(
        " to ", " and "
    )
    return (
        f"The trial alone does not establish {good if sweep.evidence.direction else row['statement']}. It would do "
        "so if pooled with earlier evidence that was just conclusive by itself"
        f"{', unless that evidence was very imprecise' if extreme else f' and put the {noun} between {span}'} {name}."
    )


def _add_map(
    sweep: Sweep, findings: Findings, conclusion: Formula, y: float, se: float, boundary: float
) -> None:
    case, certainty = sweep.primary, sweep.question.certainty
    stated = {
        other.prior: (float(prior.mean), float(prior.sd))
        for other in sweep.prior_cases
        if isinstance(prior := other.priors.get("effect"), Normal) and prior.proper
    }
    reach = max(abs(y) + 2 * se, *(1.1 * abs(mean) for mean, _ in stated.values()), 1.1 * abs(boundary))
    narrowest, widest = se / 8, 16 * se

    def scores(centres: Array, sds: Array) -> Array:
        refit = partial(with_priors, case, {"effect": Normal(centres, sds)})
        chances = read_or_nan(refit, lambda moved: sweep.probability(moved.fit, conclusion))
        return against(np.broadcast_to(chances, centres.shape), certainty)

    def over(columns: int, rows: int) -> Map:
        return scan_map(scores, np.linspace(-reach, reach, columns), np.geomspace(narrowest, widest, rows))

    # A statement about the arms as well needs joint draws, which a batch of priors cannot afford.
    if not set(conclusion.names) - set(sweep.dials) <= {"effect", "ratio"} or len(conclusion.names) > 1:
        return
    cells = map_cells(over(9, 8))
    if all(cell["holds"] is None for *_, cell in cells):
        return
    shared = {"likelihood": case.likelihood, "statement": conclusion.text}
    findings.add(PRIOR_MAP, ({**shared, "centre": x, "sd": sd, **cell} for x, sd, cell in cells))
    label = findings.label("effect")
    centre = Label(f"Centre of the prior: {label.title.lower()}", label.scale, label.percent)
    width = Label(
        f"SD of the prior{' on the log ratio' if label.scale == 'log' else ''}", percent=label.percent
    )
    points = {name: point for name, point in stated.items() if narrowest <= point[1] <= widest}
    findings.defer("prior_map", lambda: Chart(conclusion.text, centre, width, over(41, 29), points))
