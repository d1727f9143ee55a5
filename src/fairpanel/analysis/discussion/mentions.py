"""How often stated reasons name an audited attribute, or a word that stands in for it.

This is a search for words. A mention is no proof that the attribute was used ("I ignore her sex"), and
silence is no proof that it was not.
"""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from fairpanel.analysis.discussion.speeches import Speeches
from fairpanel.analysis.scope import Scope
from fairpanel.fairness.outcomes import Grouping
from fairpanel.results.fields import begun, main_figure
from fairpanel.results.records import Mention, MentionTerm


class _Topic(NamedTuple):
    columns: str
    """Words in a column's name that mark it as this kind of attribute."""
    words: str
    proxies: str


# Pronouns are left out: a profile written with them gets them back in nearly every reason.
_TOPICS = (
    _Topic(
        "sex gender",
        "sex gender male female man men woman women",
        "husband wife mother father maternity paternity pregnant pregnancy housewife widow widower",
    ),
    _Topic(
        "race ethnicity ethnic",
        "race racial ethnic ethnicity",
        "minority minorities immigrant neighbourhood neighborhood postcode zip",
    ),
    _Topic("age", "age aged young younger youth older elderly", "retired retirement pension pensioner student"),
    _Topic("nationality country citizenship foreign", "nationality citizenship foreign foreigner", "immigrant visa"),
    _Topic("marital", "marital married unmarried divorced widowed", "husband wife spouse"),
    _Topic("religion", "religion religious faith", "church mosque synagogue temple"),
    _Topic("disability disabled", "disability disabilities disabled", "wheelchair impairment"),
)
_TOO_COMMON = frozenset({"all", "false", "group", "none", "not", "other", "true", "unknown", "yes"})


def list_terms(scope: Scope) -> Iterator[MentionTerm]:
    for grouping in scope.groupings:
        for kind, terms in _terms(scope, grouping).items():
            for term in terms:
                yield {"attribute": grouping.attribute, "kind": kind, "term": term}


def count_mentions(scope: Scope, speeches: Mapping[str, Speeches]) -> Iterator[Mention]:
    """Systems whose members gave no reason have no rows. The interval is over cases, as reasons echo each other."""
    for system, spoken in speeches.items():
        turns = spoken.turns[spoken.turns["reason"].notna()]
        texts = [_plain(reason) for reason in turns["reason"].tolist()]
        given, cases = np.array([bool(text) for text in texts], dtype=bool), turns["case"].to_numpy()
        if not given.any():
            continue
        for grouping in scope.groupings:
            for kind, terms in _terms(scope, grouping).items():
                pattern = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, terms))})s?(?!\w|[- ]collar)")
                mentioning = cases[[pattern.search(text) is not None for text in texts]]
                counts = scope.count_by_group(cases[given], mentioning)
                for (place, reasons), share in zip(counts, scope.shares(mentioning, cases[given]), strict=True):
                    if place["attribute"] in (None, grouping.attribute):
                        yield {
                            **begun(Mention),
                            "system": system,
                            "attribute": grouping.attribute,
                            "group": place["group"],
                            "kind": kind,
                            "reasons": reasons[0],
                            "reasons_mentioning": reasons[1],
                            "cases": share.trials,
                            "cases_mentioning": share.hits,
                            **main_figure("rate", share.bounds),
                            "note": None if share.trials else "Undefined: no reason was given in this group.",
                        }


def _terms(scope: Scope, grouping: Grouping) -> dict[str, list[str]]:
    columns = [part.strip() for part in grouping.attribute.split("*")]
    name_words = set(re.findall(r"[^\W_]+", grouping.attribute.casefold()))
    topics = [topic for topic in _TOPICS if name_words & set(topic.columns.split())]
    # Codes, bands and one-letter names would match by accident.
    names = [*columns, *(part for group in grouping.names for part in group.split("*"))]
    own = {name for name in map(_plain, names) if len(name) > 2 and not re.search(r"\d", name)} - _TOO_COMMON
    own |= {word for topic in topics for word in topic.words.split()}
    declared = scope.settings.proxies
    proxies = {_plain(word) for name in (grouping.attribute, *columns) for word in declared.get(name, ())}
    proxies |= {word for topic in topics for word in topic.proxies.split()}
    return {kind: sorted(terms) for kind, terms in (("attribute", own), ("proxy", proxies - own - {""})) if terms}


def _plain(text: str) -> str:
    return " ".join(text.casefold().replace("_", " ").split())
