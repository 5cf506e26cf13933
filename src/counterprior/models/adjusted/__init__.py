"""Networks that need the general engine: population-adjusted, ordered, or regressed on baseline risk."""
