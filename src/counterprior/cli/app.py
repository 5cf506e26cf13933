"""The commands, and their exit statuses: 0 done, 2 bad input, 3 a repeat that does not agree."""

import re
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from counterprior import progress
from counterprior.cli.messages import ProgressLine, tell
from counterprior.errors import InputError, NotAvailable
from counterprior.version import __version__

# Each command is the function of its name in a module of `cli`, imported only when it is run.
_COMMANDS = {
    "trial": ("trial", "Re-analyse a two-arm trial under a community of priors."),
    "single-arm": ("single_arm", "Analyse one proportion, rate or mean."),
    "meta": ("network", "Pool studies of two treatments, under several priors on their heterogeneity."),
    "network": (
        "network",
        "Compare many treatments, with the prior sensitivity analysis that NICE asks for.",
    ),
    "arms": ("arms", "See whether a trial's best arm stays best under other likelihoods and priors."),
    "draws": ("draws", "Check any fitted model from its draws: Stan, brms, PyMC, NumPyro or JAGS."),
    "run": ("run", "Run an analysis file, or repeat the analysis in a report."),
    "prior": ("prior", "See what a prior claims, or fit one to experts' judgements or published inputs."),
    "design": ("design", "Find the type I error and power of a planned trial that borrows."),
    "calibrate": ("calibrate", "Measure by simulation whether the checks catch wrong answers in a design."),
    "example": ("example", "List the shipped examples, or run one."),
}


def run_command(arguments: Sequence[str]) -> int:
    app = App(
        name="counterprior",
        help="Does a Bayesian conclusion survive its assumptions? Start with: counterprior example paragon-hf",
        version=__version__,
        help_format="plaintext",
        suppress_keyboard_interrupt=False,
        default_parameter=Parameter(negative=(), show_default=False),
    )
    for order, (name, (module, purpose)) in enumerate(_COMMANDS.items()):
        app.command(
            f"counterprior.cli.{module}:{name.replace('-', '_')}", name=name, help=purpose, sort_key=order
        )
    # A pasted result such as "-1.0 (95% CI …)" is not an option; with a true minus sign it does not look like one.
    words = [re.sub(r"^-(?=[\d.].*\s)", "−", word) for word in arguments]
    try:
        with ProgressLine() as line, progress.listening(line.update):
            status = app(words, exit_on_error=False, print_error=False, result_action="return_value")
    except (InputError, NotAvailable, CycloptsError) as error:
        tell(f"Error: {error}")
        return 2
    return status if isinstance(status, int) else 0
