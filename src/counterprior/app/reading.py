"""How a form's evidence is read, before anything is fitted."""

import copy
import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from counterprior.analysis.communities import gather_community
from counterprior.analysis.evidence import Evidence
from counterprior.analysis.schema import validate
from counterprior.analysis.shorthand import MAIN_PARAMETER
from counterprior.analysis.spec import PriorSpec, Spec
from counterprior.api.functions import function_for
from counterprior.api.typed import in_evidence_units
from counterprior.app.advice import in_words
from counterprior.app.curves import Curves
from counterprior.app.form import Filled, fields_of, keywords, prior_keywords, prior_table, prior_text
from counterprior.commands.kind import load_evidence
from counterprior.errors import InputError, NotAvailable
from counterprior.findings import Findings
from counterprior.findings.tables.core import ANY_EVIDENCE
from counterprior.inputs.files import Files
from counterprior.inputs.table import read_table
from counterprior.registry import kind_named
from counterprior.report.document import Cell, Table
from counterprior.report.sections import assumptions
from counterprior.report.tabulate import tabulate

_MOST_ROWS = 60
_MOST_HEADERS = 60


class Reading:
    def __init__(self, form: Filled, priors: dict[str, Any] | None = None) -> None:
        self._widened: dict[frozenset[str], Reading] = {}
        function = function_for(form.kind)
        given = in_evidence_units(function, keywords(form))
        document, files = vars(function)["document_for"](**given, priors=priors)
        self.evidence = evidence = load_evidence(validate(Spec, document), files)
        self.findings = Findings(evidence.title, evidence.kind)
        self.findings.add_labels(evidence.labels())
        evidence.describe(self.findings)

    @cached_property
    def view(self) -> dict[str, Any]:
        evidence, findings = self.evidence, self.findings
        rows = findings.rows(ANY_EVIDENCE)
        facts = [("Read as", row["read_as"]) for row in rows[:1] if row.get("read_as")]
        if evidence.comparison and evidence.parameters:
            facts.append(("Measure", findings.label(evidence.parameters[0]).title))
        if (decision := evidence.spec.decision) and isinstance(decision.willingness_to_pay, float):
            facts.append(("Willingness to pay", f"{decision.willingness_to_pay:,.12g}"))
        warnings = dict.fromkeys([*evidence.warnings, *findings.warnings])
        tables = [block for section in assumptions.sections(findings) for block in section.blocks]
        own = [each for each in kind_named(evidence.kind).tables if each.name != ANY_EVIDENCE.name]
        tables += [tabulate(findings, each) for each in own if findings.rows(each)]
        return {
            "opening": evidence.opening() or evidence.title,
            "facts": facts + _columns_used(evidence.files),
            "sentences": [in_words(sentence.text, evidence.kind) for sentence in findings.sentences],
            "warnings": [in_words(warning, evidence.kind) for warning in warnings],
            "tables": [table_view(table) for table in tables if isinstance(table, Table)],
        }

    def priors(self, form: Filled) -> dict[str, Any]:
        """The priors that a run would compare, with their curves. A fault in one leaves the others in view."""
        return self._knowing_parameters(form)._priors(form)

    def _knowing_parameters(self, form: Filled) -> "Reading":
        """Evidence may make a parameter of whatever a prior names, such as survival at a time, as it is read."""
        unknown: dict[str, Any] = {}
        for prior in form.priors:
            with suppress(InputError):
                stated = validate(PriorSpec, prior_table(prior)[1]).on
                unknown |= {
                    name: stated[name] for name in stated.keys() - {MAIN_PARAMETER, *self.evidence.parameters}
                }
        if unknown and frozenset(unknown) not in self._widened:
            with suppress(InputError):
                self._widened = {frozenset(unknown): Reading(form, {"Own": unknown})}
        return self._widened.get(frozenset(unknown), self)

    def _priors(self, form: Filled) -> dict[str, Any]:
        curves = Curves(self.evidence, self.findings)
        problems, names, usable = {}, {}, []
        for row, prior in enumerate(form.priors):
            if prior.formula.strip():
                try:
                    name, table = prior_table(prior)
                    curves.resolved(gather_community(self._under({name: table}, None))[name])
                    usable.append(prior)
                    names[row] = name
                except (InputError, NotAvailable) as error:
                    problems[row] = _prior_problem(error, prior.formula, form.kind)
        try:
            stated = prior_keywords(form.model_copy(update={"priors": usable}))
            named = stated.get("community", self.evidence.spec.community)
            community = gather_community(self._under(stated.get("priors", {}), named))
            panels = curves.panels(community, stated.get("priors", {}))
        except (InputError, NotAvailable) as error:
            problem = in_words(str(error), form.kind)
            return {"members": [], "panels": [], "problems": problems, "problem": problem, "starts": []}
        main = next(iter(self.evidence.parameters), None)
        members = [
            {
                "name": name,
                "formula": prior_text(member.on, main),
                "source": member.source or "",
                "own": name in stated.get("priors", {}),
            }
            for name, member in community.items()
        ]
        return {
            "members": members,
            "panels": panels,
            "problems": problems,
            "names": names,
            "starts": curves.starts(),
            "parameters": _listed(list(self.evidence.parameters)[:12])
            if self.evidence.parameters[1:]
            else "",
        }

    def _under(self, priors: dict[str, Any], community: str | None) -> Evidence:
        evidence = copy.copy(self.evidence)
        stated = {name: validate(PriorSpec, table) for name, table in priors.items()}
        evidence.spec = evidence.spec.model_copy(update={"priors": stated, "community": community})
        return evidence


class Reader:
    """Keeps the last reading, so that typing a prior does not read the data again."""

    def __init__(self) -> None:
        self._last: tuple[object, Reading] | None = None

    def read(self, form: Filled) -> Reading:
        key = Path.cwd(), form.kind, form.values
        if self._last is None or self._last[0] != key:
            self._last = key, Reading(form)
        return self._last[1]


def headers_of(form: Filled) -> list[tuple[str, str]]:
    """Each file's columns, for a user who has to name one."""
    facts = []
    for name, field in fields_of(form.kind).items():
        if field.widget == "file" and (file := form.values.get(name)):
            with suppress(InputError):
                table = read_table(Files().locate(file), sheet=form.values.get("sheet", "").strip() or None)
                facts.append((f"Columns of {file}", _listed(list(table.columns))))
    return facts


def table_view(table: Table) -> dict[str, Any]:
    rows = [
        [cell if isinstance(cell, Cell) else Cell(cell) for cell in row] for row in table.rows[:_MOST_ROWS]
    ]
    total = len(table.rows) + table.omitted
    cut = f" The first {len(rows)} of {total:,} rows." if total > len(rows) else ""
    return {
        "caption": table.caption,
        "columns": list(table.columns),
        "rows": [[vars(cell) for cell in row] for row in rows],
        "groups": table.groups,
        "note": (table.note + cut).strip(),
    }


def _prior_problem(error: Exception, formula: str, kind: str) -> str:
    if comma := re.search(r"(?<![\d.])(\d+),(\d+)(?![\d.])", formula):
        return f"If {comma[0]} is one number, write {comma[1]}.{comma[2]}. Otherwise: {in_words(str(error), kind)}"
    return in_words(str(error), kind)


def _columns_used(files: Files) -> list[tuple[str, str]]:
    facts = []
    for table in (table for source in files.used.values() for table in source.tables.values()):
        roles = dict(zip(table.columns, table.names, strict=True))
        used = [header for header in table.columns if table.usage.lines(header)]
        named = [
            each if roles[each].lower() == each.lower() else f"{each} (as {roles[each]})" for each in used
        ]
        if named:
            facts.append((f"Columns read in {table.source}", _listed(named)))
        if named and (others := [header for header in table.columns if header not in used]):
            facts.append(("Its other columns", _listed(others)))
    return facts


def _listed(headers: list[str]) -> str:
    return ", ".join(headers[:_MOST_HEADERS]) + (", …" if len(headers) > _MOST_HEADERS else "")
