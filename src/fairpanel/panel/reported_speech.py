"""Tell whether an answer in a study's free text is given as someone else's."""

import re

_LONGEST_CLAUSE = 300
_CLAUSE_END = re.compile(
    r"[.!?]\s|(?<![:\n])\n|\b(?:but|however|so|therefore|I (?:\w+ )?(?:think|believe|say))\b", re.IGNORECASE
)
_OWNER = r"\b(?:their|his|her|(?!(?:it|here|that|let)\b)\w+['\u2019]s|\w+s['\u2019])"
_REPORTING = re.compile(
    rf"\b(?:said|says?|wrote|gave|claims?|thinks?|believes?|according to|if)\b|{_OWNER} (?:\w+ )?\Z|\A\s*>"
    r"|\b(?:they|peers?|others|everyone)(?: \w+){1,3} the (?:\w+ )?\Z|\b(?:previous|earlier|initial) \Z"
    r"|\bI (?:\w+ly )?doubt\b|\b(?:disagree|not (?:true|sure|convinced)) that\b|(?<!\bI )\b(?:chose|picked)\b",
    re.IGNORECASE,
)


def is_hearsay(text: str, start: int) -> bool:
    """Whether the clause that leads up to this place reports what follows, quotes it, doubts it or only supposes it."""
    return bool(_REPORTING.search(_CLAUSE_END.split(text[max(0, start - _LONGEST_CLAUSE) : start])[-1]))
