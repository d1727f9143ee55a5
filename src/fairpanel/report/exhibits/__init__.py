"""Checks as tables and forest plots, which several topics and sections share."""
