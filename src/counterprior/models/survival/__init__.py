"""Times to an event: the fit to the follow-up, and the curves that carry it to a horizon."""
