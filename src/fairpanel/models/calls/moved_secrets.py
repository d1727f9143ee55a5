"""Replies that were stored while a secret was written out in `extra_body`, and so was part of their key."""

import json
import os
from dataclasses import replace

from fairpanel.models.calls.keys import Keys
from fairpanel.models.interface import Call
from fairpanel.models.providers.credentials import hide
from fairpanel.models.store.interface import Store, StoredCall, decode, encode
from fairpanel.settings.addresses import with_values
from fairpanel.settings.params import BaseParams


async def adopt_reply(store: Store, key: str, call: Call, params: BaseParams) -> StoredCall | None:
    """Store such a reply again under `key`, without the secret, if `extra_body_env` now names the same one."""
    entry = params.models[call.agent]
    if not entry.extra_body_env:
        return None
    secrets = {place: os.environ.get(variable, "").strip() for place, variable in entry.extra_body_env.items()}
    former = entry.model_copy(update={"extra_body": with_values(entry.extra_body, secrets)})
    record = await store.get(Keys(call.agent, former, params.replicate).key(call))
    if record is None or (answer := decode(record, record.run)) is None:
        return None
    sent = hide(answer.reply.sent or "", (json.dumps(secret)[1:-1] for secret in secrets.values()))
    adopted = encode(replace(answer, key=key, reply=answer.reply._replace(sent=sent)), record.run)
    await store.put(adopted)
    return adopted
