"""The words for each kind of check, one module each."""
