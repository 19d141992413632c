"""Weighted multiple-instance regression: the linear model and its compiled kernel."""
