"""Rates, gaps, intervals, comparisons and sample sizes. These see decisions, never a model."""
