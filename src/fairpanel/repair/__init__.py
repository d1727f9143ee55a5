"""Search for a fix of what an audit found. `analysis.fixes` makes every judgement, and this runs the candidates."""
