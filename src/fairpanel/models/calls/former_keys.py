"""Replies of a Python function that a release stored, under a key that left out the modules that it imports."""

from dataclasses import replace
from datetime import datetime

from fairpanel.models.calls.keys import Keys
from fairpanel.models.interface import Call
from fairpanel.models.store.interface import Store, StoredCall, decode, encode


async def adopt_if_unchanged(store: Store, keys: Keys, call: Call) -> StoredCall | None:
    """Store such a reply again under today's key, unless one of those modules is newer than it."""
    record = await store.get(keys.key_without_imports(call)) if keys.imports else None
    if record is None or (answer := decode(record, record.run)) is None:
        return None
    if max(int(file.stat().st_mtime) for file in keys.imports) > datetime.fromisoformat(answer.answered_at).timestamp():
        return None
    adopted = encode(replace(answer, key=keys.key(call)), record.run)
    await store.put(adopted)
    return adopted
