"""What changes when cases are decided again: as their twins, unchanged, or in other seats."""
