"""The tables of the value of information."""

from counterprior.findings.table import CASE, Table, counts, keys, numbers, probabilities

_BESIDE = (
    *numbers(error="Monte Carlo error", evpi="EVPI"),
    *probabilities(share="Share of the EVPI"),
    *numbers(people="Patients affected, discounted", population_evpi="EVPI for the population"),
)

VALUE_OF_INFORMATION = Table(
    "value_of_information",
    "What it would be worth to know an input, or a group, exactly",
    CASE,
    keys(inputs="Inputs"),
    numbers(evppi="EVPPI", population_evppi="EVPPI for the population"),
    _BESIDE,
)
SAMPLE_INFORMATION = Table(
    "sample_information",
    "What a new trial would be worth",
    CASE,
    keys(effect="Effect that it estimates"),
    counts(patients="Patients in both arms"),
    numbers(evsi="EVSI", population_evsi="EVSI for the population"),
    _BESIDE,
    main="evsi",
)
