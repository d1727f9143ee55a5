"""Tables, recipes, splits, and rows as text."""
