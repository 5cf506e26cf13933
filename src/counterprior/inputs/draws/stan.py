"""What the comments of Stan's CSV files say, and generated quantities joined to the draws that they came from."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain, repeat
from pathlib import Path, PureWindowsPath

from counterprior.errors import Ambiguous, InputError, located
from counterprior.inputs.draws import origin
from counterprior.inputs.draws.lines import Line, numbered_lines

Settings = Mapping[str, str]

_SETTING = re.compile(r'"?#\s*(\w+)\s*=\s*([^\s,;"]+)')
_FITTED = re.compile(r"#\s*fitted_params\s*=\s*(.+?)\s*")
# CmdStan names a method, and RStan only an algorithm.
_APPROXIMATIONS = dict.fromkeys(("variational", "meanfield", "fullrank"), origin.VARIATIONAL) | {
    "laplace": origin.LAPLACE,
    "pathfinder": origin.PATHFINDER,
}
_WITHOUT_DRAWS = ("optimize", "diagnose", "log_prob", "lbfgs", "bfgs", "newton")


def setting_in(text: str) -> tuple[str, str] | None:
    if fitted := _FITTED.fullmatch(text):
        return "fitted_params", fitted[1]
    return (setting[1], setting[2]) if (setting := _SETTING.match(text)) else None


def _method(settings: Settings) -> str:
    return settings.get("method", settings.get("algorithm", "")).lower()


def approximation(settings: Settings) -> str | None:
    return _APPROXIMATIONS.get(_method(settings))


def is_fixed(settings: Settings) -> bool:
    return "fixed_param" in (settings.get(key, "").lower() for key in ("algorithm", "sampler_t"))


def rows_before_draws(settings: Settings) -> int:
    """The rows of saved warm-up, or the one that holds the mean of a variational approximation."""
    if approximation(settings):
        return int(approximation(settings) == origin.VARIATIONAL)
    if settings.get("save_warmup", "").lower() not in ("1", "true") or is_fixed(settings):
        return 0
    try:
        return math.ceil(int(settings.get("num_warmup") or settings["warmup"]) / int(settings.get("thin", 1)))
    except (KeyError, ValueError, ArithmeticError):
        raise InputError(
            "warm-up was saved, but num_warmup or thin cannot be read from the header."
        ) from None


@dataclass(frozen=True)
class Run:
    """A file of draws, with any files of quantities that were generated from it.

    One that was not `asked_for` only says which of their rows are warm-up, and how they were sampled.
    """

    path: Path
    generated: Sequence[Path] = ()
    asked_for: bool = True

    @contextmanager
    def lines(self) -> Iterator[Iterator[Line]]:
        with ExitStack() as stack:
            lines = stack.enter_context(numbered_lines(self.path))
            if self.generated:
                added = [self._aligned(path, stack) for path in self.generated]
                lines = _joined(lines, added, self.asked_for)
            yield lines

    def _aligned(self, path: Path, stack: ExitStack) -> Iterator[list[str]]:
        """The names in a generated file, and then its fields for each row of the sampler's."""
        rows = (text.rstrip("\n").split(",") for text in _rows(stack.enter_context(numbered_lines(path))))
        sampled, generated = _count_draws(self.path), _count_draws(path)
        with located(str(self.path)):
            early = rows_before_draws(_settings(self.path))
        if sampled - generated not in (0, early) or generated < 1:
            raise InputError(
                f"{path} has {max(generated, 0):,} rows, but {self.path.name}, from which it was generated, has "
                f"{sampled:,}. Generate the quantities again from that file."
            )
        names = next(rows)
        several = _settings(path).get("num_chains", "1") != "1"

        def own(fields: list[str]) -> list[str]:
            # With several chains, CmdStan 2.39 starts each row with the parameters, and does not name them.
            if len(fields) < len(names) or (len(fields) > len(names) and not several):
                raise InputError(f"a row of {path.name} has {len(fields):,} values for {len(names):,} names.")
            return fields[-len(names) :]

        return chain([names], repeat(["0"] * len(names), sampled - generated), map(own, rows))


def runs_among(paths: Sequence[Path]) -> list[Run]:
    """Pair each file of generated quantities with the sampler's file that its header names."""
    headers = [(path, _settings(path)) for path in paths]
    generated = [(path, own) for path, own in headers if own.get("method") == "generate_quantities"]
    sampled = [path for path, own in headers if own.get("method") != "generate_quantities"]
    added: dict[Path, list[Path]] = {path: [] for path in sampled}
    alone = []
    for path, settings in generated:
        source = _source_name(path, settings)
        named = [other for other in sampled if other.name == source]
        if len(named) > 1:
            named = [other for other in named if other.parent == path.parent]
        if len(named) == 1:
            added[named[0]].append(path)
        elif sampled:
            raise InputError(
                f'{path} was generated from "{source}". Give that file too, under that name, and only once.'
            )
        elif "save_warmup" in settings:
            alone.append(Run(path))
        elif (beside := path.parent / source).is_file() and beside != path:
            alone.append(Run(beside, [path], asked_for=False))
        else:
            raise Ambiguous(
                f'{path} was generated from every row of "{source}", and does not say whether some of those '
                "were warm-up.",
                {
                    "any warm-up to be left out": f'"{source}" too',
                    "a run that saved no warm-up": f'{path.name} the first line "# save_warmup = false"',
                },
            )
    return alone or [Run(path, added[path]) for path in sampled]


def _source_name(path: Path, settings: Settings) -> str:
    """With num_chains, every header names output.csv, and gq_2.csv comes from output_2.csv."""
    source = PureWindowsPath(settings.get("fitted_params", ""))
    if settings.get("num_chains", "1") == "1":
        return source.name
    return f"{source.stem}_{path.stem.rpartition('_')[2]}{source.suffix}"


def _settings(path: Path) -> Settings:
    settings: dict[str, str] = {}
    with numbered_lines(path) as lines, located(str(path)):
        for _, text in lines:
            if setting := setting_in(text):
                settings.setdefault(*setting)
            elif _is_row(text):
                break
        if _method(settings) in _WITHOUT_DRAWS:
            key = "method" if "method" in settings else "algorithm"
            raise InputError(f"this is the output of {key}={settings[key]}, which has no draws.")
    return settings


def _is_row(text: str) -> bool:
    return not (text.startswith("#") or text.isspace())


def _rows(lines: Iterator[Line]) -> Iterator[str]:
    return (text for _, text in lines if _is_row(text) and text.endswith("\n"))


def _count_draws(path: Path) -> int:
    with numbered_lines(path) as lines:
        return sum(1 for _ in _rows(lines)) - 1


def _joined(lines: Iterator[Line], added: Sequence[Iterator[list[str]]], asked_for: bool) -> Iterator[Line]:
    """The sampler's lines with the generated fields. Of two variables with one name, the later is kept."""
    replaced: set[int] | None = None
    for number, text in lines:
        if not (_is_row(text) and text.endswith("\n")):
            yield number, text
            continue
        parts = [text.rstrip("\n").split(","), *map(next, added)]
        if replaced is None:
            names = [(name.partition(".")[0], file) for file, part in enumerate(parts) for name in part]
            latest = dict(names)
            replaced = {
                column
                for column, (name, file) in enumerate(names)
                if file != latest[name] or not (file or asked_for or name.endswith("__"))
            }
        fields = [field for column, field in enumerate(chain(*parts)) if column not in replaced]
        yield number, ",".join(fields) + "\n"
