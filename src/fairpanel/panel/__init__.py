"""Turns, discussion protocols and decision rules."""

from fairpanel.panel.paradigms import Speech

__all__ = ["Speech"]
