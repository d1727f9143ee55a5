"""The aggregation study: whether weighting beats the plain mean when agents share part of their error."""
