"""The imports that the docs promise stay where they are, and no files import each other in a circle."""

from graphlib import TopologicalSorter
from pkgutil import resolve_name

import grimp
import pytest

PROMISED = [
    "priors:sceptical", "priors.context:Context", "models.derived:probability", "models.observed:NormalEstimate",
    "models.trial:SummaryTrial", "checks:check", "checks:Refits", "checks:Subject", "checks:run_checks",
    "checks.tipping:scan", "checks.tipping:scan_map", "decision:Problem", "borrowing:meta_analytic_predictive",
    "inputs.pasted:read_result", "inputs.layouts:read_studies", "limits:PRIORS",
]  # fmt: skip


@pytest.mark.parametrize("name", PROMISED)
def test_a_documented_import_works(name):
    assert resolve_name(f"counterprior.{name}")


def test_no_files_import_each_other_in_a_circle():
    graph = grimp.build_graph("counterprior", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) - {module} for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports)
