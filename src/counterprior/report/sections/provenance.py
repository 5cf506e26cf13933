"""What was done and with what: the methods, the reporting checklist, the references and the record."""

from collections.abc import Iterator

from counterprior.findings import Findings, wording
from counterprior.findings.tables.checks import CHECKS
from counterprior.findings.tables.core import FIT, LIKELIHOODS, POSTERIOR, PRIORS
from counterprior.report.document import Block, Bullets, Cell, Listing, Paragraph, Section, Table
from counterprior.report.format import distinct, level, model_is_unknown

_ROBUST = (
    "Sung L, Hayden J, Greenberg ML, Koren G, Feldman BM, Tomlinson GA (2005). Seven items were identified "
    "for inclusion when reporting a Bayesian analysis of a clinical study. Journal of Clinical Epidemiology "
    "58:261–268."
)
_SENTENCES_A_PARAGRAPH = 6
_UNLISTED = ("analysis", "data", "level", "certainty", "better", "agrees")


def sections(findings: Findings) -> Iterator[Section]:
    methods: list[Block] = [
        Paragraph(" ".join(findings.methods[start : start + _SENTENCES_A_PARAGRAPH]))
        for start in range(0, len(findings.methods), _SENTENCES_A_PARAGRAPH)
    ]
    references = list(findings.references)
    if findings.has("posterior"):
        methods.append(_checklist(findings))
        references.append(_ROBUST)
    yield Section("Methods", methods, "appendix")
    if references:
        yield Section(
            "References", [Bullets(sorted(references, key=str.casefold), numbered=True)], "appendix"
        )
    record: list[Block] = []
    if rows := provenance_rows(findings):
        record.append(Table("What produced this report.", ["Item", "Value"], rows))
    if text := findings.provenance.get("analysis"):
        record.append(Listing("The analysis file. To repeat it, give it to counterprior run.", text))
    yield Section("Provenance", record, "appendix")


def provenance_rows(findings: Findings) -> list[tuple[str, str]]:
    """Everything in the provenance but the files that it embeds."""
    rows = []
    for key, value in findings.provenance.items():
        if key not in _UNLISTED and value not in (None, {}, []):
            if isinstance(value, dict):
                value = [f"{name} {detail}" for name, detail in value.items()]
            text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
            rows.append((key.replace("_", " ").capitalize(), text))
    files = findings.provenance.get("data") or {}
    return rows + [(f"SHA-256 of {name}", file["sha256"]) for name, file in files.items() if "sha256" in file]


def _checklist(findings: Findings) -> Table:
    priors = findings.rows(PRIORS)
    stated = distinct(priors, "prior")
    compared = distinct(findings.rows(POSTERIOR), "prior")
    unsourced = [f'"{name}"' for name in distinct((row for row in priors if not row.get("source")), "prior")]
    models = distinct(findings.rows(LIKELIHOODS), "definition") or distinct(findings.rows(FIT), "likelihood")
    methods = distinct(findings.rows(FIT), "method")

    def missing(what: str) -> Cell:
        return Cell(f"To be added: {what}", "flag")

    if len(compared) > 1:
        varied: str | Cell = f"The results are given under each of {len(compared)} priors."
    elif any(
        row["statistic"] == "prior_sensitivity" and row["value"] is not None for row in findings.rows(CHECKS)
    ):
        varied = "One prior was used. The checks vary its strength, but not its centre."
    else:
        varied = missing("only one prior was used.")
    if unsourced or not stated:
        justified: str | Cell = missing(
            f"no source is stated for {wording.listing(unsourced) or 'the priors'}."
        )
    else:
        justified = "Each prior has a source or a rationale, in the table of priors."
    answers = {
        "Prior specified": "Defined in the table of priors." if stated else missing("the priors of the fit."),
        "Prior justified": justified,
        "Prior varied": varied,
        "Statistical model": (
            missing("the model that produced the draws.")
            if model_is_unknown(findings)
            else f"Described under Methods. Likelihood: {wording.listing(models)}."
        ),
        "Computation": f"Described under Methods: {'; '.join(methods[:4])}.",
        "Central estimate": "Posterior medians, in the tables of results.",
        "Interval": f"Central {level(findings)} credible intervals, in the tables of results.",
    }
    caption = "The seven ROBUST items for reporting a Bayesian analysis (Sung et al., 2005)."
    return Table(caption, ["Item", "In this report"], list(answers.items()))
