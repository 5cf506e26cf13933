"""The analysis file, the evidence, and the sweep of priors and likelihoods."""
