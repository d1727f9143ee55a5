"""Which cases are run again for each agent, and the words that an agent's swap could not reach."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence

from fairpanel.applications.swapping import TextSwap
from fairpanel.applications.transcripts import Transcript, count_words
from fairpanel.panel.serialization import Case
from fairpanel.panel.turns import WORD_COLUMNS
from fairpanel.settings.systems import ProbeSettings


def draw_sample(cases: Sequence[Case], probes: ProbeSettings, seed: int) -> dict[str, frozenset[str]]:
    """For each twin and arm, the cases that are traced whatever it decides. A larger share only adds to them."""
    ids = defaultdict(list)
    for case in sorted(cases, key=lambda case: hashlib.sha256(f"trace:{seed}:{case.case_id}".encode()).digest()):
        for variant in case.profiles:
            ids[variant].append(case.case_id)
    return {variant: frozenset(own[: probes.sampled(len(own))]) for variant, own in ids.items()}


def unswapped_words(swap: TextSwap, base: Transcript, twin: Transcript, answers: Iterable[str]) -> dict[str, list[str]]:
    """The words that one agent wrote and read more often in one of two whole runs, once the swap is undone.

    The words for an answer are left out, since an agent that gives another answer acts on the signal itself.
    """
    own, twins = base.of(swap.agent), twin.of(swap.agent)
    wrote = count_words(map(swap.back, twins.written)), count_words(own.written)
    read = count_words(twins.sent), count_words(map(swap.there, own.sent))
    private = base.brought | twin.brought | count_words(map(str, base.record.values())).keys()
    if base.has_attachment or twin.has_attachment:
        private |= {word for words in (*wrote, *read) for word in words}
    skipped = count_words(answers)
    surpluses = (more - less for first, second in (wrote, read) for more, less in ((first, second), (second, first)))
    return {name: _stored(words, private, skipped) for name, words in zip(WORD_COLUMNS, surpluses, strict=True)}


def _stored(words: Counter[str], private: Collection[str], skipped: Collection[str]) -> list[str]:
    """A word that came from the application may be an applicant's, so it is kept as a number, which is never shown."""
    return sorted(
        str(int.from_bytes(hashlib.sha256(word.encode(errors="replace")).digest()[:5])) if word in private else word
        for word in words
        if word not in skipped
    )
