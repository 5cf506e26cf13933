"""Ways to compute a posterior from a prior and a likelihood, and to say how accurate it is."""
