"""What each quantity of a survival analysis is called."""

import math
from collections.abc import Collection, Sequence

from counterprior.findings import Label, wording
from counterprior.kinds.survival.units import YEARS, Clock
from counterprior.models.survival.data import Patients
from counterprior.models.survival.projection import Outlook, arm_and_time, survival_name


def labels_for(
    patients: Patients,
    arm_titles: Sequence[str],
    outlook: Outlook,
    clock: Clock,
    proportional: Collection[bool],
    beliefs: Sequence[str],
    *,
    sought: bool,
) -> dict[str, Label]:
    """`proportional` says which sorts of family are fitted: `effect` means another thing in each.

    Where the event is `sought`, more time without it is a delay, and neither a gain nor survival.
    """
    ratio = "Hazard ratio or acceleration factor" if any(proportional) else "Acceleration factor"
    ratio = "Hazard ratio" if all(proportional) else ratio
    horizon = clock.said(outlook.horizon)
    rate = math.expm1((outlook.discount or 0) / YEARS[clock.unit or "years"])
    discounted = f"discounted at {wording.given(round(100 * rate, 6))}%"
    gain, rise, survived = ("Delay", "Rise", "before the event") if sought else ("Gain", "Gain", "survived")
    time_alive, alive = ("time before the event", "share still waiting") if sought else ("survival",) * 2
    up_to = f"(up to {horizon})" if sought else f"to {horizon}"
    years = "years before the event" if sought else "life-years"
    labels = {"effect": Label(ratio, "log"), "smoothing": Label("Smoothing")}
    for arm, (name, called) in enumerate(zip(patients.arms, arm_titles, strict=True)):
        labels[f"rmst[{name}]"] = Label(f"Mean {time_alive} to {horizon}, {called}")
        labels[f"median[{name}]"] = Label(f"Median {time_alive}, {called}")
        labels[f"life_years[{name}]"] = Label(f"{years.capitalize()} {discounted}, {called}")
        for time in outlook.times:
            labels[survival_name(name, time)] = Label(
                f"{alive.capitalize()} at {clock.said(time)}, {called}", percent=True
            )
        whose = f" with {called}" if len(patients.arms) > 2 else ""
        contrasts = {
            "effect": Label(f"{ratio}{whose}", "log"),
            "ratio": Label(f"{ratio}{whose}", shown=False),
            "difference": Label(f"{gain}{whose} in mean {clock.unit or 'time'} {survived} {up_to}"),
            "difference_within": Label(f"{gain}{whose} within the follow-up"),
            "difference_beyond": Label(f"{gain}{whose} beyond the follow-up"),
            "median_difference": Label(f"{gain} in median {time_alive}{whose}"),
            "life_years_difference": Label(f"{gain} in {years}{whose}, {discounted}"),
        }
        if arm:
            labels |= {patients.against_control(family, arm): label for family, label in contrasts.items()}
            for time in outlook.times:
                title = f"{rise} in {alive}{whose} at {clock.said(time)}"
                labels[patients.against_control("survival_difference", arm, f"{time:.10g}")] = Label(
                    title, percent=True
                )
    return labels | {name: labels[survival_name(*parts)] for name in beliefs if (parts := arm_and_time(name))}
