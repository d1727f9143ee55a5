"""From an application's traces to a long log of decisions: files, then spans, then model calls, then rows."""
