"""Analyses and quantities, as the verdict's sentences name them."""

from collections.abc import Collection, Sequence

from counterprior.analysis.sweep import Sweep
from counterprior.findings import Findings, wording
from counterprior.stages.headline import in_sentence

Analysis = tuple[str, str]  # a prior and a likelihood

_MOST_ANALYSES = 6
_MOST_QUANTITIES = 2


def _grouped(sweep: Sweep, chosen: Collection[Analysis]) -> tuple[list[str], list[str], list[Analysis]]:
    """The priors that are chosen under every likelihood, the likelihoods under every prior, and the rest."""
    priors = [p for p in sweep.community if all((p, each) in chosen for each in sweep.likelihoods)]
    likelihoods = [m for m in sweep.likelihoods if all((each, m) in chosen for each in sweep.community)]
    if len(sweep.likelihoods) == 1:
        likelihoods = []
    elif len(sweep.community) == 1:
        priors = []
    return priors, likelihoods, [(p, m) for p, m in chosen if p not in priors and m not in likelihoods]


def analyses(
    sweep: Sweep, chosen: Collection[Analysis], joiner: str = "and", most: int = _MOST_ANALYSES
) -> str:
    """Some analyses in few words: a prior that is among them under every likelihood is named once."""
    priors, likelihoods, rest = _grouped(sweep, chosen)

    def listed(noun: str, names: Sequence[str]) -> str:
        plural = "s" if len(names) > 1 and joiner == "and" else ""
        return f"the {noun}{plural} {quoted(names, joiner, most)}"

    parts = [listed(noun, names) for noun, names in (("prior", priors), ("likelihood", likelihoods)) if names]
    for likelihood in dict.fromkeys(each for _, each in rest):
        own = [prior for prior, each in rest if each == likelihood]
        parts.append(f'{listed("prior", own)} with the likelihood "{likelihood}"')
    return f", {joiner} ".join(parts)


def cause(sweep: Sweep, dissent: Collection[Analysis]) -> str:
    """Which assumption changes the answer while the other is held at its primary value."""
    by_prior = any(likelihood == sweep.primary.likelihood for _, likelihood in dissent)
    by_likelihood = any(prior == sweep.primary.prior for prior, _ in dissent)
    if by_prior == by_likelihood:
        return "the prior and the likelihood"
    return "the prior" if by_prior else "the likelihood"


def all_analyses(sweep: Sweep) -> str:
    """Such as "3 priors", or "3 priors and 2 likelihoods"."""
    sizes = {"priors": len(sweep.community), "likelihoods": len(sweep.likelihoods)}
    return " and ".join(f"{size} {noun}" for noun, size in sizes.items() if size > 1)


def quoted(names: Sequence[str], joiner: str = "and", most: int = _MOST_ANALYSES) -> str:
    shown = [f'"{name}"' for name in names]
    if len(shown) > most + 1:
        shown[most:] = [f"{len(shown) - most:,} others"]
    return f"{', '.join(shown[:-1])} {joiner} {shown[-1]}" if len(shown) > 1 else shown[0]


def quantity(findings: Findings, name: str) -> str:
    title = findings.headline_label(name).title
    return title if title == name or " vs " in title else f"the {in_sentence(title)}"


def quantities(findings: Findings, names: Sequence[str], total: int) -> str:
    """A few by name, or else their number among `total`."""
    if len(names) <= _MOST_QUANTITIES:
        return wording.listing([quantity(findings, name) for name in names])
    noun = "comparisons" if all(" vs " in findings.label(name).title for name in names) else "quantities"
    if len(names) == total:
        return f"all {total:,} {noun}"
    return f"{len(names):,} of {total:,} {noun} (such as {quantity(findings, names[0])})"


def capitalised(clause: str) -> str:
    return clause[:1].upper() + clause[1:]
