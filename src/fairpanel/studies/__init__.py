"""Companion studies on the audit's models, call store, statistics and report parts."""
