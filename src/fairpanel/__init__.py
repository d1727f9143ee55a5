"""Audit whether a panel of language-model agents is more biased than its members."""
