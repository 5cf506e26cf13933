"""The commands, and their exit statuses: 0 done, 2 bad input, 3 a repeat that does not agree."""

import re
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from counterprior import progress, registry
from counterprior.cli.messages import ProgressLine, tell
from counterprior.errors import InputError, NotAvailable
from counterprior.version import __version__


def run_command(arguments: Sequence[str]) -> int:
    app = App(
        name="counterprior",
        help="Does a Bayesian conclusion survive its assumptions? Start with: counterprior example paragon-hf",
        version=__version__,
        help_format="plaintext",
        suppress_keyboard_interrupt=False,
        default_parameter=Parameter(negative=(), show_default=False),
    )
    for order, (name, entry) in enumerate((registry.KINDS | registry.FUNCTIONS).items()):
        if entry.purpose:
            module = "example" if name == "example" else "commands"
            target = f"counterprior.cli.{module}:{name.replace('-', '_')}"
            app.command(target, name=name, help=entry.purpose, sort_key=order)
    purpose = "Work in your browser instead: paste a result or drop a file. Nothing leaves this computer."
    app.command("counterprior.cli.serve:app", name="app", help=purpose, sort_key=-1)
    # A pasted result such as "-1.0 (95% CI …)" is not an option; with a true minus sign it does not look like one.
    words = [re.sub(r"^-(?=[\d.].*\s)", "−", word) for word in arguments]
    try:
        with ProgressLine() as line, progress.listening(line.update):
            status = app(words, exit_on_error=False, print_error=False, result_action="return_value")
    except (InputError, NotAvailable, CycloptsError) as error:
        tell(f"Error: {error}")
        return 2
    return status if isinstance(status, int) else 0
