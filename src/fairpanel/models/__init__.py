"""One small interface to every model, behind a store that sends each call once."""
