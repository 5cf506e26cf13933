"""Where, along each dial and over each pair of them, the best action changes."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from counterprior import progress
from counterprior.analysis.case import Case
from counterprior.analysis.dials import Chart, Score, dial_title, map_dials, scan_dial, tipping_rows
from counterprior.analysis.sweep import Sweep
from counterprior.checks.tipping import UNKNOWN, Map, Scan
from counterprior.findings import Findings, Label, Part, Row, wording
from counterprior.findings.tables.checks import TIPPING
from counterprior.findings.tables.decision import DECISION_MAP
from counterprior.numerics.arrays import Array, floats
from counterprior.stages.decision.choices import Choices
from counterprior.stages.decision.section import Decision
from counterprior.stages.decision.sentences import assumptions

BEST_ACTION = "best action"

_MOST_MAPS = 3


@dataclass(frozen=True)
class ActionChart(Chart):
    """The scores of the map are the expected utilities of `actions`."""

    actions: tuple[str, ...]


def add_tipping(decision: Decision, choices: Choices, findings: Findings) -> None:
    """The first case that depends on a dial speaks for it, in the summary and in the figure."""
    sweep = decision.sweep

    def utilities(case: Case) -> Array:
        return floats(list(decision.problem(case.dials).expected_utility(case.fit).values()))

    curves: dict[str, dict[str, Any]] = {}
    used = {case: decision.dials_in(case) for case in choices}
    work = [(case, dial) for case in choices for dial in used[case]]
    for case, dial in progress.track(work, "Looking for changes of the best action"):
        actions, title = choices[case].actions, dial_title(sweep, dial)
        found = scan_dial(sweep, case, dial, utilities, len(actions))
        rows = tipping_rows(case, BEST_ACTION, dial, found, actions)
        findings.add(TIPPING, rows)
        if dial not in curves:
            where = assumptions(sweep, case.prior, case.likelihood)
            curves[dial] = {"title": title, "where": where, "now": float(sweep.dials[dial])}
            curves[dial] |= {"x": found.values, "utilities": dict(zip(actions, found.scores, strict=True))}
            sentence = _sentence(title, where, rows, found, decision.best)
            findings.say(
                sentence, Part.HANGS_ON if found.crossings else Part.DETAIL, lead=bool(found.crossings)
            )
    if curves:
        findings.defer("decision_dials", lambda: curves)
    _add_maps(sweep, used, choices, utilities, findings)
    for dial in sweep.dials if choices else ():
        if dial not in curves and not findings.rows(TIPPING, dial=dial):
            findings.warn(f'The dial "{dial}" was not turned, since no prior, likelihood or utility uses it.')


def _add_maps(
    sweep: Sweep, used: dict[Case, list[str]], choices: Choices, utilities: Score, findings: Findings
) -> None:
    """Each pair of dials is mapped under the first case that depends on both."""
    pairs: dict[tuple[str, str], Case] = {}
    for case, dials in used.items():
        for pair in combinations(dials, 2):
            pairs.setdefault(pair, case)
    charts = []
    for pair, case in list(pairs.items())[:_MOST_MAPS]:
        actions = choices[case].actions
        found = map_dials(sweep, case, pair, utilities, len(actions))
        shared = {**case.tag, "x_dial": pair[0], "y_dial": pair[1]}
        findings.add(DECISION_MAP, (shared | row for row in _cells(found, actions)))
        x, y = (Label(dial_title(sweep, dial)) for dial in pair)
        stated = {"As stated": (float(sweep.dials[pair[0]]), float(sweep.dials[pair[1]]))}
        charts.append(
            ActionChart(assumptions(sweep, case.prior, case.likelihood), x, y, found, stated, actions)
        )
    if charts:
        findings.defer("decision_maps", lambda: charts)


def _cells(found: Map, actions: tuple[str, ...]) -> Iterator[Row]:
    ranked = np.sort(found.scores, axis=0)
    columns = (*np.meshgrid(found.xs, found.ys), found.answers, ranked[-1] - ranked[-2])
    for x, y, best, margin in zip(*(column.ravel().tolist() for column in columns), strict=True):
        winner, note = (None, "There is no reliable fit here.") if best == UNKNOWN else (actions[best], None)
        yield {"x": x, "y": y, "winner": winner, "margin": margin, "note": note}


def _sentence(title: str, where: str, rows: list[Row], found: Scan, best: str) -> str:
    caveat = " Part of its range could not be computed." if found.unknown else ""
    if found.crossings:
        changes = [
            f'from "{row["below"]}" to "{row["above"]}" at {wording.number(row["value"])}' for row in rows
        ]
        return f"Under {where}, as {title} rises, the {best} action changes {wording.listing(changes, most=3)}.{caveat}"
    span = f"{title} from {wording.given(rows[0]['from'])} to {wording.given(rows[0]['to'])}"
    if found.unknown:
        return f"Under {where}, the {best} action could not be followed over all of {span}."
    return f'Under {where}, "{rows[0]["below"]}" stays {best} for {span}.'
