"""What was read, what is scaled, and whether the chains converged: tables `evidence`, `terms`, `convergence`."""

import math
from collections.abc import Iterator

import numpy as np

from counterprior.findings import Findings, Part, Row, wording
from counterprior.inputs.draws import LogDensity
from counterprior.inputs.draws.terms import families_of
from counterprior.kinds.draws.tables import CONVERGENCE, EVIDENCE, TERMS
from counterprior.models.draws import DrawsModel
from counterprior.models.draws.model import MOST_WITH_TAILS
from counterprior.models.draws.trust import ADVISED_RHAT, ADVISED_SIZE

_UNTAILED = f"The effective sample of the tails is given for fits of up to {MOST_WITH_TAILS} variables."
_REFERENCES = (
    "Vehtari A, Gelman A, Simpson D, Carpenter B, Bürkner P-C. Bayesian Analysis 2021;16:667-718.",
    "Vehtari A, Simpson D, Gelman A, Yao Y, Gabry J. Journal of Machine Learning Research 2024;25(72).",
)


def describe_draws(model: DrawsModel, findings: Findings) -> None:
    saved = model.saved
    saved.require_posterior()
    densities = {"prior": saved.log_prior, "likelihood": saved.log_likelihood}
    terms = [row for component, density in densities.items() if density for row in _terms(component, density)]
    scaled = {
        component: wording.listing(
            [_term(row) for row in terms if row["component"] == component and row["scaled"]], 12
        )
        if density
        else None
        for component, density in densities.items()
    }
    row: Row = {"format": saved.format, "chains": len(saved.chain_lengths), "draws": saved.count}
    row |= {"variables": len(saved.names), "divergences": saved.divergences}
    row["read_as"] = _in_words(model)
    findings.add(EVIDENCE, [row | {f"{component}_terms": text for component, text in scaled.items()}])
    findings.add(TERMS, terms)
    _add_convergence(model, findings)
    if saved.approximation:
        findings.withhold(None, "the draws are only an approximation")
        findings.say(
            "These figures are for an approximation to the posterior. Confirm them with MCMC.", Part.WARNING
        )
        findings.warn(
            f"The draws are from an approximation ({saved.approximation}). Reweighting assumes draws from the "
            "posterior itself, so the sensitivities may be wrong."
        )
    listed = "; ".join(
        f"the log {component} was {text or 'not available'}" for component, text in scaled.items()
    )
    source = (
        f"The {saved.count:,} draws from an approximation to the posterior ({saved.approximation}) were"
        if saved.approximation
        else f"The model's {saved.count:,} posterior draws, in {wording.counted(row['chains'], 'chain')}, were "
        "checked by rank-normalised split R-hat and effective sample size, and"
    )
    findings.describe_method(
        f"{source} reweighted by Pareto-smoothed importance sampling. The saved terms were scaled as they stood, "
        f"with no random effects integrated out: {listed}.",
        *_REFERENCES,
    )


def _in_words(model: DrawsModel) -> str:
    saved, found = model.saved, model.convergence
    variables, chains = (
        wording.counted(len(saved.names), "variable"),
        wording.counted(len(saved.chain_lengths), "chain"),
    )
    if saved.approximation:
        return f"{saved.count:,} draws of {variables} from an approximation, not from MCMC ({saved.format})"
    words = f"{saved.count:,} draws of {variables} in {chains} ({saved.format})"
    if np.isnan(found.ess_bulk).all():
        return words
    least = np.nanmin([found.ess_bulk, found.ess_tail])
    return f"{words}; largest R-hat {np.nanmax(found.rhat):.3f}, smallest effective sample {least:,.0f}"


def _terms(component: str, density: LogDensity) -> Iterator[Row]:
    for family in families_of(density.columns):
        members = family.names
        name = ", ".join(members) if len(members) <= 3 else family.name
        yield {"component": component, "term": name, "columns": len(members), "scaled": True}
    for name in density.left_out:
        yield {"component": component, "term": name, "columns": None, "scaled": False}


def _term(row: Row) -> str:
    return f"{row['term']} ({row['columns']:,} terms)" if row["columns"] > 3 else str(row["term"])


def _add_convergence(model: DrawsModel, findings: Findings) -> None:
    saved, found = model.saved, model.convergence
    variables = model.fit({}).marginals(saved.names)
    untailed = _UNTAILED if len(saved.names) > MOST_WITH_TAILS else None
    measures = found.rhat.tolist(), found.ess_bulk.tolist(), found.ess_tail.tolist()
    if saved.approximation:
        measures = ([math.nan] * len(saved.names),) * 3
    gap = "the draws are not from a Markov chain" if saved.approximation else "the chains are too short"
    rows = [
        {
            "quantity": name,
            "rhat": None if math.isnan(rhat) else rhat,
            "ess_bulk": None if math.isnan(bulk) else bulk,
            "ess_tail": None if math.isnan(tail) else tail,
            "note": f"Not available: {problem or gap}." if math.isnan(rhat) else untailed,
        }
        for name, rhat, bulk, tail, problem in zip(
            saved.names, *measures, variables.problems().tolist(), strict=True
        )
    ]
    findings.adopt(CONVERGENCE, rows)
    if broken := [saved.names[row] for row in np.flatnonzero(np.isnan(variables.sd)).tolist()]:
        findings.warn(f"No checks were run on {wording.listing(broken, 4)}: some draws are NaN or infinite.")
    if len(set(saved.chain_lengths)) > 1:
        findings.warn(
            f"The chains differ in length ({min(saved.chain_lengths):,} to {max(saved.chain_lengths):,} draws). All "
            "draws are used, but R-hat and effective sample sizes compare equal lengths."
        )
    if saved.divergences:
        findings.warn(
            f"{saved.divergences:,} of the {saved.count:,} transitions diverged, so the draws may miss part of the "
            "posterior. Reweighting cannot put that right."
        )
    if model.fit({}).accuracy.reliable and not saved.approximation:
        _warn_of_slow_mixing(model, findings)


def _warn_of_slow_mixing(model: DrawsModel, findings: Findings) -> None:
    found, names = model.convergence, model.saved.names
    sizes, faults = np.fmin(found.ess_bulk, found.ess_tail), []
    if high := int(np.count_nonzero(found.rhat > ADVISED_RHAT)):
        worst = int(np.nanargmax(found.rhat))
        variables = wording.counted(high, "variable")
        faults.append(
            f"R-hat is above {ADVISED_RHAT} for {variables} ({found.rhat[worst]:.3f} for {names[worst]})"
        )
    if low := int(np.count_nonzero(sizes < ADVISED_SIZE)):
        worst = int(np.nanargmin(sizes))
        variables = wording.counted(low, "variable")
        faults.append(
            f"the effective sample is below {ADVISED_SIZE} for {variables} ({sizes[worst]:.0f} for {names[worst]})"
        )
    if faults:
        findings.warn(
            f"The chains are short for a final report: {', and '.join(faults)}. Run them for longer."
        )
