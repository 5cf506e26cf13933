"""A four-arm design of six looks, beside adaptr 1.4.0, an R package and so a stated baseline."""

import tempfile
from pathlib import Path

from harness import COMMAND, Comparison, best_time, run_process

import counterprior

PLAN = """
[design]
outcome = "binary"
arms = ["A", "B", "C", "D"]
better = "lower"
patients = 1200
looks = [200, 400, 600, 800, 1000, 1200]
randomisation = "simple"

[decision.stages]
drop_below = 0.01
select_above = 0.99

[truth]
Level = [0.25, 0.25, 0.25, 0.25]
"""


def measure():
    with tempfile.TemporaryDirectory() as folder:
        plan = Path(folder, "design.toml")
        plan.write_text(PLAN)
        ours = best_time(lambda: counterprior.design(plan, trials=10_000, workers=1), repeats=3) / 10
        yield Comparison("Four arms, six looks: 1,000 trials", ours, "adaptr", 14, faster=200, stated=True)
        million = run_process(COMMAND, "design", plan, "--json", "--workers", 1, "--trials", 10**6, repeats=1)
    yield Comparison("Four arms: a million trials", million.cpu, "adaptr", 14_000, stated=True)
    yield Comparison("Four arms: a million trials", million.megabytes, "limit", 1000, "MB", within=1)
