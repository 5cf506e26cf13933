"""The families of outcomes, one module each, as elementwise functions whose arguments broadcast.

Every module has

- `log_density(y, mean, …)`, with its normalising constants. `mean` is that of one patient or unit of exposure.
  What the data fix (`n`, `exposure`) comes next, and then the nuisance parameters;
- `sample(rng, mean, …)`, with the same later arguments;
- `NUISANCE`, the name and range of each nuisance parameter.

Where a mean would round to its bound, the density is also given from the linear predictor `eta`. Where many
means meet the same data, `log_constant` is the part to compute once, and `log_kernel` the rest. Nothing here
checks its arguments. The links are in `distributions.links`, since they also transform priors.
"""
