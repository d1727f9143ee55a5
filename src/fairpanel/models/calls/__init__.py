"""Sending each call once, within the limits and the budget."""
