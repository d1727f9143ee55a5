"""One small interface to every model, behind a store that sends each call once."""

from fairpanel.models.calls.caller import open_caller
from fairpanel.models.calls.pool import Pool, Work
from fairpanel.models.store.opening import refill_store

__all__ = ["Pool", "Work", "open_caller", "refill_store"]
