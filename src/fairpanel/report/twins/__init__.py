"""A case beside its twin, for cases.html and `fairpanel show`. None of it reaches the report."""
