"""A team's run as a Temporal workflow, whose steps are activities."""
