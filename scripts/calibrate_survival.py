"""Simulation-based calibration of every survival family: `python scripts/calibrate_survival.py [REPLICATES]`."""

import sys
from importlib import import_module
from pathlib import Path

import numpy as np
from scipy import stats

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/kinds/survival"))
cases = import_module("survival_calibration")


def main(replicates):
    print("| Family | Fits | Unreliable | 90% intervals that cover | Least p of uniform ranks |")
    print("|---|---|---|---|---|")
    for seed, family in enumerate(cases.QUANTILES):
        ranks, unreliable = cases.calibration_ranks(family, replicates, np.random.default_rng(seed))
        covered = np.mean(np.abs(np.array(list(ranks.values())) - 0.5) < 0.45)
        least = min(stats.kstest(each, "uniform").pvalue for each in ranks.values())
        print(
            f"| {family} | {replicates} | {unreliable} | {covered:.1%} | {least:.3f} of {len(ranks)} |",
            flush=True,
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
