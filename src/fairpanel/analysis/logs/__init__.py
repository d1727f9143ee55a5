"""Decisions made elsewhere, turned into the tables and the design of an audit."""
