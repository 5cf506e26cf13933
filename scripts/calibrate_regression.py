"""Simulation-based calibration of every family of regression: `python scripts/calibrate_regression.py [REPLICATES]`.

Data are drawn from the prior, so each true value's rank in its posterior must be uniform. Models with random
intercepts get a quarter of the replicates, and those with random slopes a tenth.
"""

import sys
from importlib import import_module
from pathlib import Path

import numpy as np
from scipy import stats

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/models"))
cases = import_module("regression_cases")


def main(replicates):
    print("| Family | Groups | Fits | Unreliable | 90% intervals that cover | Least p of uniform ranks |")
    print("|---|---|---|---|---|---|")
    for effects, (groups, divisor) in enumerate([("none", 1), ("intercepts", 4), ("slopes", 10)]):
        for seed, (name, family) in enumerate(cases.FAMILIES.items()):
            if effects and "," in name:
                continue
            count = replicates // divisor
            ranks = cases.calibration_ranks(family, effects, count, np.random.default_rng([effects, seed]))
            unreliable = sum(ranks.pop("unreliable"))
            covered = np.mean(np.abs(np.array(list(ranks.values())) - 0.5) < 0.45)
            least = min(stats.kstest(each, "uniform").pvalue for each in ranks.values())
            cells = name, groups, count, unreliable, f"{covered:.1%}", f"{least:.3f} of {len(ranks)}"
            print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
