"""`counterprior prior`: what a prior claims, before any data."""
