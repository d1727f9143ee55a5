"""Other ways to decide the same cases, and whether one of them is confirmed to be better."""

from fairpanel.analysis.alternatives.search import find_alternatives as find_alternatives
