"""Whether a change mends a gap or a lean. Repairs, alternatives and re-audits are all held to the same checks."""
