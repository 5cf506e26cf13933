"""From a table of patients, clusters or arms to observations."""
