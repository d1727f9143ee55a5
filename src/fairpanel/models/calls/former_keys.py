"""Replies that a release stored under another key.

That key held a secret that `extra_body_env` now names, or it left out the modules that a Python function imports.
"""

import json
import os
from dataclasses import replace
from datetime import datetime

from fairpanel.models.calls.keys import Keys
from fairpanel.models.interface import Call
from fairpanel.models.providers.credentials import hide
from fairpanel.models.store.interface import Store, StoredCall, decode, encode
from fairpanel.settings.models import ModelSettings


async def adopt_reply(store: Store, keys: Keys, entry: ModelSettings, call: Call) -> StoredCall | None:
    """Store such a reply again under today's key and without the secret, unless one of those modules is newer."""
    secrets = {place: os.environ.get(variable, "").strip() for place, variable in entry.extra_body_env.items()}
    record = await store.get(keys.former_key(call, secrets)) if secrets or keys.imports else None
    if record is None or (answer := decode(record, record.run)) is None:
        return None
    if any(int(file.stat().st_mtime) > datetime.fromisoformat(answer.answered_at).timestamp() for file in keys.imports):
        return None
    sent = answer.reply.sent and hide(answer.reply.sent, (json.dumps(secret)[1:-1] for secret in secrets.values()))
    adopted = encode(replace(answer, key=keys.key(call), reply=answer.reply._replace(sent=sent)), record.run)
    await store.put(adopted)
    return adopted
