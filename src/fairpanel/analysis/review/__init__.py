"""The fair-lending review: controls, amounts and segments."""
