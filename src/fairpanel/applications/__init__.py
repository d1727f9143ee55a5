"""The user's own application, run behind a proxy that records its calls."""
