"""Write the simulations of the example "workbook": a made-up Markov model of three ways to prevent strokes."""

from pathlib import Path

import numpy as np

SHEET = Path(__file__).parents[1] / "src" / "counterprior" / "examples" / "workbook" / "simulations.csv"
ROWS, YEARS = 1000, 20


def lifetime(stroke, price, inputs):
    """Discounted cost and QALYs of a cohort that is well, has had a stroke, or is dead."""
    well, after, cost, qalys = 1.0, 0.0, 0.0, 0.0
    for year in range(YEARS):
        strokes = well * stroke
        spent = well * price + strokes * inputs["stroke_cost"] + after * inputs["care_cost"]
        cost += spent / 1.035**year
        qalys += (0.8 * well + inputs["utility_after"] * after) / 1.035**year
        well, after = (well - strokes) * 0.96, (after + strokes) * (1 - inputs["death_after"])
    return cost, qalys


def main():
    rng = np.random.default_rng(7)
    inputs = {
        "stroke_risk": rng.beta(30, 970, ROWS),
        "rr_generic": rng.lognormal(np.log(0.85), 0.06, ROWS),
        "rr_new": rng.lognormal(np.log(0.6), 0.15, ROWS),
        "stroke_cost": rng.gamma(25, 480, ROWS),
        "care_cost": rng.gamma(16, 200, ROWS),
        "utility_after": rng.beta(33, 27, ROWS),
        "death_after": rng.beta(24, 176, ROWS),
    }
    strategies = {
        "Usual care": (1, 0),
        "Generic": (inputs["rr_generic"], 150),
        "New drug": (inputs["rr_new"], 780),
    }
    columns = {"Simulation": np.arange(1, ROWS + 1), **inputs}
    for name, (ratio, price) in strategies.items():
        columns[f"Cost {name}"], columns[f"QALYs {name}"] = lifetime(
            ratio * inputs["stroke_risk"], price, inputs
        )
    np.savetxt(SHEET, np.stack(list(columns.values())).T, "%.5g", ",", header=",".join(columns), comments="")


if __name__ == "__main__":
    main()
