"""The clinical study: whether one bias cue changes what a team of agents diagnoses."""
