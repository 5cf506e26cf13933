"""Gathers a table with a row for each draw, piece by piece, keeping only the variables and the sums."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from counterprior import limits
from counterprior.errors import Ambiguous, InputError
from counterprior.inputs.draws import brms, origin
from counterprior.inputs.draws.saved import SavedDraws, require_draws
from counterprior.inputs.draws.terms import (
    LIKELIHOOD,
    PRIOR,
    Sums,
    Terms,
    as_term,
    bracketed,
    families_of,
    take_columns,
    variables_among,
)
from counterprior.numerics.arrays import Array
from counterprior.numerics.draw_matrix import DrawMatrix

CHAIN_NAMES = (".chain", "chain__", "chain", "chains")
ITERATION_NAMES = (".iteration", "iter__", "iteration", "iter", "iterations", ".draw", "draw__", "draw")
_WARM_UP_NAMES = ("warmup", "warm_up", "is_warmup", "warmup__", ".warmup", "burnin", "burn_in")
_STATISTICS = ("lp__", "accept_stat__", "stepsize__", "divergent__", "log_p__", "log_g__")
_SLAB_VALUES = 2_000_000
_SHORTEST_BLOCK = 50


def may_be_text(name: str) -> bool:
    """Whether a column of text can be left out. In an array or a log density, text is a fault."""
    return (
        bracketed(name) == name
        and "[" not in name
        and not _is_term(name)
        and name.casefold() not in CHAIN_NAMES
    )


def names_more_than_variables(header: Sequence[str]) -> bool:
    """Whether some columns are log densities, a sampler's statistics, or the numbers of chains and draws."""
    return any(
        _is_term(name) or name[-2:] == "__" or name.casefold() in CHAIN_NAMES + ITERATION_NAMES
        for name in header
    )


def _is_term(name: str) -> bool:
    family = as_term(name).partition("[")[0].partition(".")[0]
    return PRIOR.recognises(family) or LIKELIHOOD.recognises(family)


class Rows:
    """Call `start_chain` for each new file, `add` for each piece of it, and `finish` once.

    A reader that knows from a file's header how it was sampled sets `approximation` or `objection`.
    """

    def __init__(self, header: Sequence[str], terms: Terms, stan: bool = False) -> None:
        limits.require_within(len(header), limits.DRAW_COLUMNS, "columns")
        if ".log_weight" in header:
            raise InputError("these draws are weighted (.log_weight). Resample them first: resample_draws().")
        names = _standard_names(header, stan)
        origin.refuse_diagnostic_file(names)
        if len(set(names)) < len(names):
            places = {name: column for column, name in enumerate(names)}
            repeated = next(name for column, name in enumerate(names) if places[name] != column)
            raise InputError(f'two columns are called "{repeated}". Give each its own name.')
        folded = {name.casefold(): column for column, name in enumerate(names)}
        # Beside R's ".chain", a plain "draw" is one of the model's own variables.
        marks = [
            n
            for n in CHAIN_NAMES + ITERATION_NAMES
            if n in folded and (n[0] == "." or ".chain" not in folded)
        ]
        roles = {"chain": CHAIN_NAMES, "iteration": ITERATION_NAMES, "warm-up": _WARM_UP_NAMES}
        marks += [name for name in _WARM_UP_NAMES if name in folded]
        self._marks = {
            role: folded[name] for role, choices in roles.items() for name in choices[::-1] if name in marks
        }
        self._marks |= {name: folded[name] for name in _STATISTICS if name in folded}
        self.approximation = origin.approximation_in(folded)
        self.objection: InputError | None = None
        self._likelihood_chosen = terms.likelihood is not None
        bookkeeping = {names[folded[name]] for name in marks} | {""}
        families = [family for family in families_of(names) if family.name not in bookkeeping]
        self._sums = [Sums(families, PRIOR, terms.prior), Sums(families, LIKELIHOOD, terms.likelihood)]
        self._kept = np.sort(np.concatenate([f.columns for f in variables_among(families, self._sums)]))
        self._names = [names[column] for column in self._kept]
        self._values = np.empty((0, len(self._kept)))
        self._pieces: list[tuple[Array, Array, Array]] = []
        self._text: dict[str, list[Array]] = {}
        self._file = 0
        self._warm_up: list[slice] = []
        self._file_start = 0
        self.notes: list[str] = []

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def start_chain(self) -> None:
        self._file, self._file_start = self._file + 1, len(self._values)

    def end_warm_up(self) -> None:
        """Drop what this file has given so far."""
        self._warm_up.append(slice(self._file_start, len(self._values)))

    def add(self, values: Array, text: Mapping[str, Array] | None = None) -> None:
        """`text` holds the columns that are left out, with a number for each label."""
        start, count = len(self._values), len(values)
        limits.require_within(start + count, limits.DRAWS, "or more draws")
        limits.require_within((start + count) * len(self._kept), limits.DRAW_VALUES, "or more values")
        # Growing in place lets the allocator move pages, so that the draws are never held twice.
        self._values.resize((start + count, len(self._kept)), refcheck=False)
        self._values[start:] = take_columns(values, self._kept)
        for name, labels in (text or {}).items():
            self._text.setdefault(name, []).append(labels.copy())
        marks = [values[:, column] for column in self._marks.values()]
        priors, likelihoods = (sums.add(sums.zeros(count), values) for sums in self._sums)
        self._pieces.append((np.stack([np.full(count, self._file), *marks]), priors, likelihoods))

    def finish(self, format: str) -> SavedDraws:
        require_draws(len(self._values))
        (files, *columns), priors, likelihoods = (
            np.concatenate(part, axis=1) for part in zip(*self._pieces, strict=True)
        )
        marks = dict(zip(self._marks, columns, strict=True))
        order, lengths = self._arrange(files, marks)
        marks = {name: column[order] for name, column in marks.items()}
        if not np.array_equal(order, np.arange(len(self._values))):
            step = max(_SLAB_VALUES // len(order), 1)
            for start in range(0, len(self._kept), step):
                self._values[: len(order), start : start + step] = self._values[order, start : start + step]
        values = self._values[: len(order)]
        _refuse_copies(values, lengths)
        prior_columns = brms.prior_columns(self._names)
        prior_draws = {
            column for column, name in enumerate(self._names) if prior_columns and name[:6] == "prior_"
        }
        kept = np.array([column for column in range(len(self._names)) if column not in prior_draws])
        runs = np.split(kept, np.flatnonzero(np.diff(kept) > 1) + 1)
        # Coefficients that share one column of prior draws are independent all the same.
        prior_parts = [
            np.roll(values[:, column], 7 * shift)[None] for shift, column in enumerate(prior_columns.values())
        ]
        saved = SavedDraws(
            format,
            [self._names[column] for column in kept],
            DrawMatrix([take_columns(values, run).T for run in runs]),
            lengths,
            self._sums[0].density(priors[:, order]),
            self._sums[1].density(likelihoods[:, order]),
            int(np.count_nonzero(marks["divergent__"] > 0)) if "divergent__" in marks else None,
            SavedDraws(format, list(prior_columns), DrawMatrix(prior_parts), lengths)
            if prior_parts
            else None,
            self.notes + self._sums[0].notes + self._sums[1].notes,
            approximation=self.approximation,
            objection=self.objection,
        )
        return saved if self.objection else self._with_origin(saved, marks)

    def _with_origin(self, saved: SavedDraws, marks: Mapping[str, Array]) -> SavedDraws:
        """Stan writes 0 for lp__ where it runs no Markov chain: under fixed_param, and in variational inference."""
        unsampled = "lp__" in marks and not marks["lp__"].any() and not saved.approximation
        if not unsampled or any(name in marks for name in ("stepsize__", "divergent__")):
            return replace(
                saved, objection=origin.objection(saved, marks.get("lp__"), self._likelihood_chosen)
            )
        if "accept_stat__" in marks and marks["accept_stat__"].any():
            return saved
        first = saved.values(saved.names[0])[: saved.chain_lengths[0]]
        if "accept_stat__" in marks or (first == first[0]).all():
            return replace(saved, objection=InputError(origin.FIXED_PARAM))
        return replace(saved, approximation=f"{origin.VARIATIONAL}, to judge by an lp__ that is always 0")

    def _arrange(self, files: Array, marks: Mapping[str, Array]) -> tuple[Array, list[int]]:
        """The rows to keep, chain after chain, and the length of each chain."""
        chains, iterations = (marks.get(role, np.zeros(len(files))) for role in ("chain", "iteration"))
        if not (np.isfinite(chains).all() and np.isfinite(iterations).all()):
            raise InputError(
                "some draws have no chain or iteration number. Fill them in, or drop the column."
            )
        if "chain" not in marks and "iteration" in marks:
            # Chains stacked without a label show as a count that starts again.
            restarts = np.diff(iterations, prepend=iterations[0]) <= 0
            if np.count_nonzero(restarts) * 10 <= len(restarts):
                chains = np.cumsum(restarts)
        order = np.lexsort((iterations, chains, files))
        order = order[self._sampled(marks)[order]]
        if "stepsize__" in marks and order.size:
            order = order[~origin.adapting(marks["stepsize__"][order])]
        require_draws(len(order))
        same_chain = (np.diff(files[order]) == 0) & (np.diff(chains[order]) == 0)
        starts = np.flatnonzero(~same_chain) + 1
        limits.require_within(len(starts) + 1, limits.CHAINS, "chains")
        if "iteration" in marks and ("chain" in marks or self._text):
            _refuse_repeats(same_chain & (np.diff(iterations[order]) == 0))
        for name, pieces in self._text.items():
            changes = np.diff(np.concatenate(pieces)[order]) != 0
            _ask_about_blocks(name, changes, same_chain if "chain" in marks else np.diff(files[order]) == 0)
        return order, np.diff([0, *starts, len(order)]).tolist()

    def _sampled(self, marks: Mapping[str, Array]) -> Array:
        """Which rows are neither marked as warm-up, nor the mean of a variational approximation."""
        sampled = np.ones(len(self._values), dtype=bool)
        for rows in self._warm_up:
            sampled[rows] = False
        if "warm-up" in marks and np.isin(marks["warm-up"], (0, 1)).all():
            sampled &= marks["warm-up"] == 0
        if "log_p__" in marks and "log_g__" in marks:
            sampled &= (marks["log_p__"] != 0) | (marks["log_g__"] != 0)
        return sampled


def _refuse_repeats(repeated: Array) -> None:
    if np.count_nonzero(repeated) * 10 > len(repeated):
        raise InputError(
            "many rows share their chain and iteration, as in a long table or in several fits stacked. "
            "Give one fit, with a row for each draw and a column for each variable."
        )


def _ask_about_blocks(name: str, changes: Array, same_chain: Array) -> None:
    """Text that stays the same for long stretches marks different things, which must not be pooled."""
    blocks = np.diff([0, *np.flatnonzero(changes) + 1, len(changes) + 1])
    if (changes & same_chain).any() and blocks.min() >= _SHORTEST_BLOCK:
        raise Ambiguous(
            f'the column "{name}" divides the draws into {len(blocks):,} blocks. What are they?',
            {
                "the chains of one fit": 'that column the name "chain"',
                "different fits or variables, or warm-up": "only the rows of one posterior",
            },
        )


def _standard_names(header: Sequence[str], stan: bool) -> list[str]:
    """Indices in brackets. Outside Stan `tau.2` may be a name of its own, unless it is a log density's."""
    stan = stan or any(name in header for name in (*_STATISTICS, "lp_approx__"))

    def standard(name: str) -> str:
        if "." not in name or "[" in name:
            return name
        return bracketed(name) if stan or name.endswith(".") or _is_term(name) else name

    return [standard(as_term(name) if name[:1] in "lL" else name) for name in header]


def _refuse_copies(values: Array, lengths: Sequence[int]) -> None:
    """The same chain twice would look like perfect convergence."""
    seen: dict[bytes, int] = {}
    for chain, draws in enumerate(np.split(values[:, :50], np.cumsum(lengths)[:-1]), start=1):
        opening = draws[:200]
        telling = len(opening) >= 20 and (opening != opening[0]).any() and np.isfinite(opening).any()
        if telling and (twin := seen.setdefault(opening.tobytes(), chain)) != chain:
            raise InputError(
                f"chains {twin} and {chain} hold the same draws. Give each file once, and each chain its own seed."
            )
