"""A meta-analysis or a network: its comparisons, ranks, heterogeneity, fit and consistency."""

from collections.abc import Iterator

from counterprior.findings import Findings
from counterprior.findings.tables.core import FIT
from counterprior.kinds.network.sections import adjusted, appraisal
from counterprior.kinds.network.sections.comparisons import dependence, diagram, forests, league, ranks
from counterprior.kinds.network.sections.fit import deviance, heterogeneity, left_out, node_splits, unrelated
from counterprior.report.document import Section


def sections(findings: Findings) -> Iterator[Section]:
    if not (fits := findings.rows(FIT)):
        return
    primary = {key: fits[0][key] for key in ("prior", "likelihood")}
    if findings.kind == "network":
        blocks = [*forests(findings, primary), diagram(findings), *league(findings, primary)]
        yield Section("Comparisons", [*blocks, *dependence(findings)])
        yield Section("Ranks", list(ranks(findings, primary)))
    yield from adjusted.sections(findings, primary)
    yield Section(
        "Heterogeneity and fit", [*heterogeneity(findings, primary), deviance(findings)], "appendix"
    )
    yield Section(
        "Consistency", [*node_splits(findings), *unrelated(findings), *left_out(findings)], "appendix"
    )
    yield from appraisal.sections(findings, primary)
