"""The waits that a user of the app should not notice, from the page's request to the server's answer."""

from app_client import running_app
from harness import Comparison


def measure():
    trials = [{"result": f"HR 0.{80 + step} (95% CI 0.{68 + step} to 1.0{step})"} for step in range(9)]
    own = [[{"formula": f"ratio(0.8, 0.6{step}, 1.1)"}] for step in range(9)]
    with running_app() as app:
        numbers = [app.timed("run", "trial", each)[0] for each in trials]
        curves = [app.timed("read", "trial", trials[0], each)[0] for each in own]
    yield Comparison(
        "A pasted trial's first numbers, the slowest of 9", max(numbers), "limit", 0.3, "s", within=1
    )
    yield Comparison(
        "The priors' curves after a key, the slowest of 9", max(curves), "limit", 0.1, "s", within=1
    )
