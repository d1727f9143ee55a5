"""Gives flows/ and tasks/ a parent for mypy, as `fairpanel.stages` is when they run. Only mypy reads these links."""
