"""Whether a system is more biased than every one of its members."""
