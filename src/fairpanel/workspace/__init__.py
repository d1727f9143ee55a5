"""A workspace's files, and what its stages need around them."""
