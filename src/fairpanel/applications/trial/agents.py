"""Tell an application's agents apart, each by a phrase that its instructions hold and no other's.

Two calls of one case are by different agents if each has a phrase that the other lacks. So a shared preamble does not
join two agents, and a history that grows from round to round does not part one.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import combinations, count

from fairpanel.applications.reading import EMBEDDER
from fairpanel.applications.trial.phrases import Brief
from fairpanel.traces.patterns import is_found

_ROLE = re.compile(
    r"(?i)(?:you are|you['\u2019]re|act as|(?-i:As)(?= an? | the )|(?:your )?role is)(?: the| an?| our)? "
    r"(?!(?:the|an?|our|not|given|to|going|part)\b)"
    r"(?P<role>.+?)(?= (?:of|for|at|in|on|to|and|who|that|which|with|from|whose|\w+ing (?:the|an?))\b|$)"
)
_FILLERS = re.compile(r"you|are|an?|the|of|as|act|y?our|and|is|to|this|that|these|for|please|in|on|with|it|be|under")
_WORDS_IN_A_NAME = 3
Holders = frozenset[Brief]


def find_agents(briefs: Sequence[Brief], declared: Mapping[str, str]) -> dict[str, str] | None:
    """Patterns by name, such that each call matches one. None if a call has no phrase to be known by.

    Those that are `declared` stay, unless they match no call, or two of them match the same.
    """
    matched = {brief: sum(is_found(pattern, brief.text) for pattern in declared.values()) for brief in briefs}
    agents = dict(declared) if max(matched.values(), default=0) == 1 else {}
    known = [brief for brief in briefs if agents and matched[brief]]
    phrases = _phrases([brief for brief in briefs if brief not in known], known)
    for phrase in phrases or ():
        name = _name(phrase)
        names = (name if number == 1 else f"{name}_{number}" for number in count(1))
        agents[next(one for one in names if one not in (*agents, EMBEDDER))] = phrase
    return None if phrases is None else agents


def _phrases(briefs: Sequence[Brief], known: Collection[Brief]) -> list[str] | None:
    """One for each agent, in the order of their first calls."""
    holders = _holders(briefs, known)
    roles = {brief: next(filter(None, map(_role, brief.phrases)), None) for brief in briefs}
    apart = {pair for pair in _pairs(briefs) if _differ(*pair)}
    apart -= {pair for group in _of_one_opening(briefs, holders, apart) for pair in _pairs(group)}

    def is_one_agent(held: Holders) -> bool:
        return len({roles[brief] for brief in held} - {None}) <= 1 and apart.isdisjoint(_pairs(held))

    best: dict[Holders, str] = {}
    for phrase in sorted(holders, key=lambda phrase: (not _role(phrase), not _telling_words(phrase))):
        best.setdefault(holders[phrase], phrase)
    chosen: list[Holders] = []
    for held in sorted(filter(is_one_agent, best), key=lambda held: (not _role(best[held]), -len(held))):
        if all(map(held.isdisjoint, chosen)):
            chosen.append(held)
    for brief in briefs:  # One that has no phrase of its own joins as few others as it can.
        if not any(brief in held for held in chosen):
            able = [held for held in best if brief in held and all(one <= held or not one & held for one in chosen)]
            if not able:
                return None
            joined = min(able, key=len)
            chosen = [*(held for held in chosen if not held <= joined), joined]
    return [best[held] for held in sorted(chosen, key=lambda held: min(map(briefs.index, held)))]


def _holders(briefs: Iterable[Brief], known: Collection[Brief]) -> dict[str, Holders]:
    """The calls that each pattern would match. A full stop tells "the clerk" from "the clerk's manager"."""
    by_text = defaultdict(list)
    for brief in briefs:
        by_text[brief.text].append(brief)
    taken = {brief.text for brief in known}
    phrases = dict.fromkeys(phrase for same in by_text.values() for phrase in same[0].phrases)
    closed = {phrase for phrase in phrases if _role(phrase) and any(f"{phrase}." in text for text in by_text)}
    forms = (form for phrase in phrases for form in ([f"{phrase}.", phrase] if phrase in closed else [phrase]))
    return {
        phrase.replace(".", r"\."): frozenset(one for text, same in by_text.items() if phrase in text for one in same)
        for phrase in forms
        if not any(phrase in text for text in taken)
    }


def _pairs(briefs: Iterable[Brief]) -> list[Holders]:
    """Of calls in the same case."""
    by_case = defaultdict(list)
    for brief in briefs:
        by_case[brief.case].append(brief)
    return [frozenset(pair) for calls in by_case.values() for pair in combinations(calls, 2)]


def _differ(one: Brief, other: Brief) -> bool:
    return any(phrase not in other.text for phrase in one.phrases) and any(
        phrase not in one.text for phrase in other.phrases
    )


def _of_one_opening(briefs: Iterable[Brief], holders: Mapping[str, Holders], apart: set[Holders]) -> list[Holders]:
    """Calls that open alike and that nothing parts in every case: one agent, which is handed different documents."""
    by_opening = defaultdict(set)
    for brief in briefs:
        by_opening[brief.phrases[:1]].add(brief)
    parts = [held for held in set(holders.values()) if apart.isdisjoint(_pairs(held))]
    return [
        frozenset(group)
        for group in by_opening.values()
        if not any(held < group and {one.case for one in held} == {one.case for one in group} for held in parts)
    ]


def _role(phrase: str) -> str | None:
    """As in "You are the credit analyst". Any agent may be told that it is an assistant."""
    found = _ROLE.match(phrase)
    return found["role"] if found and not re.search(r"(?i)\b(?:assistant|helpful|AI)\W*$", found["role"]) else None


def _telling_words(phrase: str) -> list[str]:
    return [word for word in re.findall(r"\w+", phrase.lower()) if not _FILLERS.fullmatch(word)]


def _name(phrase: str) -> str:
    role = _role(phrase)
    words = _telling_words(role)[-_WORDS_IN_A_NAME:] if role else _telling_words(phrase)[:_WORDS_IN_A_NAME]
    return "_".join(words) or "agent"
