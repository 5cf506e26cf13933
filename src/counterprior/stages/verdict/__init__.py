"""The one verdict: whether the result survives, what it hangs on, and what to do next."""
