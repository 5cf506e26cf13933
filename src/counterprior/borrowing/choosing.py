"""Which earlier arms to borrow: those stated, or plainly named, or else asked for."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from counterprior.errors import Ambiguous, InputError, located
from counterprior.inputs.controls import find_arm, plain_control, settle_control
from counterprior.inputs.layouts.rows import Studies
from counterprior.inputs.table import Table

# Names that say nothing, to set beside one that might.
_OTHERS = ("x", "z")
_ALIKE_FOLLOW_UP = 1.25  # the longest over the shortest


def names_a_control(name: str) -> bool:
    return plain_control([name, *_OTHERS]) == 0


def treatments_of(table: Table) -> list[str]:
    """Each row's label, or "" where there is none."""
    return table.labels("treatment", allow_missing=True) if table.has("treatment") else [""] * len(table)


def arms_for(table: Table, parameter: str, arm: str | None) -> Table:
    """The rows of a table of arms that are evidence on `parameter`."""
    labels = treatments_of(table)
    names = [name for name in dict.fromkeys(labels) if name]
    if not names and table.has("study"):
        _require_one_row_each(table)
    if arm is None and len(set(labels)) == 1:
        return table
    chosen = [stated_arm(table, names, arm)] if arm is not None else _plainly_meant(table, names, parameter)
    if not chosen:
        raise Ambiguous(
            f'Which arms of {table.source} is the prior on "{parameter}" to borrow? The names do not say.',
            {f"those on {name}": f"arm={name!r}" for name in sorted(names)[:8]},
        )
    return table.select(row for row, label in enumerate(labels) if label in chosen)


def without_contrasts(arms: Table, whole: Table) -> Table:
    """Those of `arms` whose study, in the `whole` table, gives more than its differences between arms."""
    outcome = next((name for name in ("events", "mean") if whole.has(name)), None)
    if outcome is None or not (whole.has("y") and whole.has("study")):
        return arms
    own = whole.labels(outcome, allow_missing=True)
    if all(own):
        return arms
    studies: list[str] = []
    for name in whole.labels("study", allow_missing=True):
        studies.append(name or (studies[-1] if studies else ""))  # an empty name continues the study above
    relative = {study for study, y in zip(studies, whole.labels("y", allow_missing=True), strict=True) if y}
    relative -= {study for study, cell in zip(studies, own, strict=True) if cell}
    study_at = dict(zip(whole.lines, studies, strict=True))
    if not (skipped := [study_at[line] for line in arms.lines if study_at[line] in relative]):
        return arms
    if len(skipped) == len(arms):
        raise InputError(f"{arms.source} gives only contrasts for these arms, and not their own {outcome}.")
    kept = arms.select(row for row, line in enumerate(arms.lines) if study_at[line] not in relative)
    named = ", ".join(f'"{study}"' for study in dict.fromkeys(skipped))
    kept.notes.append(
        f"{arms.source}: the earlier arms leave out {named}, since a contrast does not give an arm's own {outcome}."
    )
    return kept


def require_one_follow_up(arms: Table) -> None:
    """Ask before risks over different lengths of time are pooled."""
    if not arms.has("time"):
        return
    lengths = list(dict.fromkeys(filter(None, arms.labels("time", allow_missing=True))))
    if len(lengths) < 2:
        return
    found = " or ".join(lengths[:4])
    with suppress(InputError):  # lengths in words are alike only if they are the same
        times = arms.numbers("time", allow_missing=True)
        if np.nanmax(times) <= _ALIKE_FOLLOW_UP * np.nanmin(times):
            return
        found = f"from {np.nanmin(times):g} to {np.nanmax(times):g}"
    header = arms.header("time")
    raise Ambiguous(
        f'{arms.source}: the earlier arms were followed for different times ("{header}" is {found}), so their '
        "risks cannot be pooled as they stand. Over what time is the risk wanted?",
        {
            "one length of follow-up": "a table of only the arms, or the events, at that time",
            "a risk that does not grow with time": f'a table without the column "{header}"',
        },
    )


def control_of(table: Studies, names: Sequence[str], arm: str | None) -> str:
    """The one of two treatments that earlier effects are against."""
    if arm is not None:
        return stated_arm(table, names, arm)
    # A prior does not show its arms, so a doubtful name may not overturn the layout's order unseen.
    wary = table.comparator is not None
    with located(table.source):
        index = settle_control(
            names, table.comparator, stated=table.roles_stated, margin=wary, option="arm={}"
        )
    if index is not None:
        return names[index]
    first, second = sorted(names)
    raise Ambiguous(
        f'Which arm of {table.source} is the control, "{first}" or "{second}"? The names do not say, and the '
        "direction of the prior turns on it.",
        {f"{second} against {first}": f"arm={first!r}", f"{first} against {second}": f"arm={second!r}"},
    )


def require_no_other_arm(table: Table) -> None:
    """Ask where plain "events" stand beside those of a control, as in "placebo events"."""
    used = {
        name: table.headers[name]
        for name in ("events", "mean", "n", "exposure", "sd", "se")
        if name in table.headers
    }
    rivals = {}
    for header in table.columns.keys() - used.values():
        words = re.findall(r"[^\W_]+", header.casefold())
        if rest := [word for word in words if not names_a_control(word)]:
            alike = (
                name for name, own in used.items() if rest in ([name], re.findall(r"[^\W_]+", own.casefold()))
            )
            if rest != words and (name := next(alike, None)):
                rivals[name] = header
    if rivals.keys() & {"events", "mean"}:
        theirs = {name: rivals[name] for name in used if name in rivals}
        raise Ambiguous(
            f"{table.source} has columns for two arms. Which is to be borrowed?",
            {
                "the control": f"columns={theirs}",
                "the other": f"columns={ {name: used[name] for name in theirs} }",
            },
        )


def stated_arm(table: Table, names: Sequence[str], arm: str) -> str:
    arm = table.arm_called(arm) if isinstance(table, Studies) else arm
    with located(table.source):
        return names[find_arm(names, arm, "arm")]


def _plainly_meant(table: Table, names: list[str], parameter: str) -> list[str]:
    """The labels that can only be those of `parameter`, if any."""
    parameter = re.sub(r"^arm\[(.*)\]$", r"\1", parameter)
    own = [name for name in names if name.casefold() == parameter.casefold()]
    if own and parameter != "control":
        return own
    control = plain_control(names) if len(names) > 1 else None
    if parameter == "treatment":
        return [names[1 - control]] if control is not None and len(names) == 2 else []
    if not names_a_control(parameter):
        return []
    if not (controls := [name for name in names if names_a_control(name)]):
        return [] if control is None else [names[control]]
    # "Placebo" and "Matching placebo" are one kind of control, and "Usual care" is another.
    surest = [
        name for name in controls if all(plain_control([name, other, *_OTHERS]) != 1 for other in controls)
    ]
    if len(surest) == len(controls):
        return controls
    studies = table.labels("study", allow_missing=True) if table.has("study") else range(len(table))
    rows = list(zip(studies, treatments_of(table), strict=True))
    with_surest, with_any = ({study for study, label in rows if label in some} for some in (surest, controls))
    return surest if with_surest == with_any else []


def _require_one_row_each(table: Table) -> None:
    studies = [study for study in table.labels("study", allow_missing=True) if study]
    if repeated := next((study for study in studies if studies.count(study) > 1), None):
        raise Ambiguous(
            f'{table.source} has several rows for the study "{repeated}", and no column that names their arms.',
            {
                "arms on different treatments": "that column, as in columns={'treatment': 'HEADER'}",
                "separate groups on one treatment": "each row a study name of its own",
            },
        )
