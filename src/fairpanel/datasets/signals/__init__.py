"""Twins by name and by phrase: the lists, the blocks drawn from them, and the map that rewrites a case."""
