"""Find text that a local model's tokenizer reads as its unknown token, so that the model never sees it."""

import re
from collections.abc import Iterable

from fairpanel.errors import InputError
from fairpanel.settings.models import ModelSettings

_KNOWN_TO_ALL = re.compile(r"[A-Za-z0-9 .,:'()/-]*")


def first_unknown(entry: ModelSettings, texts: Iterable[str]) -> str | None:
    """Loads the tokenizer alone, and only for text beyond plain letters, digits and punctuation."""
    doubtful = [text for text in texts if not _KNOWN_TO_ALL.fullmatch(text)]
    if not doubtful:
        return None
    try:
        from fairpanel.models.local.files import is_unknown
        from fairpanel.models.local.loading import load_tokenizer

        tokenizer = load_tokenizer(entry)
    except (ImportError, InputError):
        return None  # Stored replies need no model, and the first call that does will say why it cannot be loaded.
    return next((text for text in doubtful if is_unknown(tokenizer, text)), None)
