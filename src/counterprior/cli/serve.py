"""counterprior app"""

import signal
import time
import webbrowser
from contextlib import suppress
from threading import Thread
from typing import Annotated

from cyclopts import Parameter

from counterprior import progress
from counterprior.cli.messages import ProgressLine, tell

# Ctrl-C, a request to end, and the closing of the terminal on Unix and on Windows.
_ENDINGS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")]


def app(
    *,
    port: Annotated[int, Parameter(help="The port to listen on; any free one unless given.")] = 0,
    browser: Annotated[
        bool, Parameter(help="Whether to open the page in your browser.", negative="--no-browser")
    ] = True,
) -> None:
    progress.report("Starting the app")
    from counterprior.app.serving import serving

    for ending in _ENDINGS:
        signal.signal(ending, _stop)
    with suppress(KeyboardInterrupt), serving(port) as address:
        ProgressLine.clear()
        print(f"counterprior is running at\n\n  {address}\n", flush=True)
        tell(
            "Keep this window open while you work. Ctrl-C stops the app, and deletes the files that you added."
        )
        if browser:
            Thread(target=webbrowser.open, args=[address], daemon=True).start()
        while True:
            time.sleep(0.2)  # on Windows, only Ctrl-C would cut a longer sleep short


def _stop(*_: object) -> None:
    for ending in _ENDINGS:  # so that a second Ctrl-C cannot cut the clearing up short
        signal.signal(ending, signal.SIG_IGN)
    raise KeyboardInterrupt
