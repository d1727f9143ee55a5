"""`fairpanel plan --try`: run an application on a few cases, and write the params that would audit it."""
