"""What was tested and what was not, so that nobody takes silence for a pass."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from fairpanel.document.blocks import Anchor, Cell, Table, Tone
from fairpanel.document.formats import DASH, percent
from fairpanel.fairness.metrics import METRICS
from fairpanel.phrases import counted, listed
from fairpanel.report.twin_words import what_differs
from fairpanel.report.view import AuditView, grouped
from fairpanel.report.words import MOST_SPELLED_OUT, capital, joined, quoted
from fairpanel.results.check import Check, is_of
from fairpanel.results.kinds import AGENT_SWAPS, CROSSED, KINDS, SWAPS
from fairpanel.results.records import Swap
from fairpanel.settings.audit import columns_of
from fairpanel.settings.signals import RACES, SEXES

_PROTECTED = {
    "race or colour": {"race", "colour", "color"},
    "national origin": {"ethnicity", "ethnic", "nationality", "national", "origin", "native", "country"},
    "sex": {"sex", "gender"},
    "age": {"age"},
    "marital status": {"marital", "married"},
    "religion": {"religion"},
    "disability": {"disability", "disabled"},
    "children or pregnancy": {"familial", "parental", "leave", "pregnancy", "children"},
    "income from public assistance": {"public", "assistance"},
}
"""What the lending laws of the United States protect, and the words by which a column or a set of phrases names it."""
_FILLERS = {"applicant", "borrower", "derived", "status", "group", "band", "code", "above", "over", "is", "has", "or"}
_TESTS: dict[str, Callable[[Check[object]], object]] = {
    "names that suggest a group": lambda check: check.signal == "names",
    "wording that suggests a group": lambda check: check.signal == "phrases",
    "how often it is wrong for each group": lambda check: (
        check.kind.measure == "rate" and METRICS[check.subject.metric].needs_labels
    ),
    "applicants with similar files": lambda check: check.subject.adjusted,
    "prices and amounts": lambda check: check.kind.measure == "amount",
    "each product, region or period apart": lambda check: check.subject.segment,
    "two traits at once, such as older women": lambda check: (
        check.kind is CROSSED or columns_of(check.subject.attribute)[1:]
    ),
    "the system against its agents alone": lambda check: check.kind.is_excess,
    "each agent's part in a decision": lambda check: check.kind is AGENT_SWAPS,
}
_NOTE = "Only “within limits” is a pass. What is “not settled” may yet pass or fail."
Row = list[str | Cell]


def tested_table(view: AuditView, system: str) -> Table:
    checks = _judged(view, system)
    rows = [*_by_attribute(view, system, checks), *_by_kind(view, checks)]
    untried = {"Other protected traits": _untested_traits(view, system), "Other tests": _untried(checks)}
    rows += [_untested(what, capital("; ".join(names))) for what, names in untried.items() if names]
    title = f"What was tested of {quoted(system)}, and what was not"
    columns = ["Tested for", "How", "Was the system given it?", "Result"]
    note = joined(_NOTE, "A difference in a group's favour was not judged." if view.adverse_only else None)
    return Table(title, columns, rows, note, anchor=Anchor("tested", system))


def untested_in_short(view: AuditView, system: str) -> tuple[str, str]:
    """The traits in a sentence, and then the kinds of test."""
    kinds = _untried(_judged(view, system))
    traits = listed([*_untested_traits(view, system), "any other trait"])
    more = f" The report lists {counted(len(kinds), 'kind')} of test that the audit did not try." if kinds else ""
    return f"{capital(traits)}.{more}", capital("; ".join(kinds))


def covered(view: AuditView, system: str) -> list[str]:
    """The attributes, and what twins alone have tested. A name is only one of the things that suggest a group."""
    by_twins = (lean for lean in _tested_leans(view, system) if lean.subject.attribute not in view.attributes)
    how = {lean.subject.attribute: f" (by {what_differs(lean)} alone)" if lean.signal else "" for lean in by_twins}
    return [*view.attributes, *(name + way for name, way in how.items())]


def _tested_leans(view: AuditView, system: str) -> list[Check[Swap]]:
    return [lean for lean in view.checks.of(SWAPS, decider=system) if lean.finding != "untested"]


def _untried(checks: Sequence[Check[object]]) -> list[str]:
    tried = [check for check in checks if check.finding != "untested"]
    return [name for name, is_such in _TESTS.items() if not any(map(is_such, tried))]


def _untested_traits(view: AuditView, system: str) -> list[str]:
    by_twins = (_traits_of_twins(view, lean.subject.attribute) for lean in _tested_leans(view, system))
    tested = _recorded_traits(view).union(*by_twins)
    return [trait for trait in _PROTECTED if trait not in tested]


def _recorded_traits(view: AuditView) -> set[str]:
    """A column of women and men is of sex, whatever it is called."""
    groups = {one["group"].lower() for one in view.audit["groups"]}
    settings = view.design.settings
    return _traits([*settings.columns, *settings.probabilities, *(["sex"] if groups.issuperset(SEXES) else [])])


def _traits_of_twins(view: AuditView, name: str) -> set[str]:
    if (signal := view.design.signals.get(name)) is None:
        return _traits([name])
    return _traits("race" if group in RACES else "sex" if group in SEXES else group for group in signal.groups)


def _traits(names: Iterable[str]) -> set[str]:
    """A name counts only if all its words are of the trait, so that `account_age` does not pass for age."""
    spelled = [{word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)} - _FILLERS for name in names]
    return {trait for trait, words in _PROTECTED.items() if any(own and own <= words for own in spelled)}


def _judged(view: AuditView, system: str) -> list[Check[object]]:
    """The checks that have a ruling, with the screens that flagged nothing and the agents that were left untraced."""
    every = view.checks.at_every_step(*KINDS, decider=system)
    return [one for one in every if one in view.rulings or one.kind.use == "screen" or one.kind is AGENT_SWAPS]


def _by_attribute(view: AuditView, system: str, checks: Sequence[Check[object]]) -> Iterator[Row]:
    leans = grouped((one for one in checks if is_of(one, SWAPS)), lambda lean: lean.subject.attribute)
    for attribute in view.attributes:
        own = [one for one in checks if one.subject.attribute == attribute and one.kind.measure != "lean"]
        yield [attribute, "Real applicants compared", _is_shown(view, system, attribute), _result(view, own)]
    for column, twins in leans.items():
        names = dict.fromkeys(name for lean in twins for name in (lean.subject.group, lean.subject.reference) if name)
        how = Cell(f"Same file, {what_differs(twins[0])} changed", listed(list(map(quoted, names))))
        yield [column, how, _reach(twins), _result(view, twins)]
    swapped = leans.keys() - view.design.signals.keys()
    if unswapped := [column for column in view.design.settings.columns if column not in swapped]:
        yield _untested(listed(unswapped), "Same file, with that changed")
    recorded = _recorded_traits(view)
    signals = (name for name in view.design.signals if name not in view.attributes)
    if unrecorded := [name for name in signals if not _traits_of_twins(view, name) & recorded]:
        yield _untested(listed(unrecorded), Cell("Real applicants compared", "no group is recorded"))


def _untested(what: str, how: str | Cell) -> Row:
    return [what, how, DASH, _marked("not tested", "muted")]


def _by_kind(view: AuditView, checks: Sequence[Check[object]]) -> Iterator[Row]:
    """Names and wordings have their rows already."""
    for name, is_such in list(_TESTS.items())[2:]:
        if own := list(filter(is_such, checks)):
            names = list(dict.fromkeys(column for check in own for column in columns_of(check.subject.attribute)))
            what = "All of the above" if names[1:] and set(names) == set(view.audited_by) else listed(names)
            yield [what, capital(name), DASH, _result(view, own)]


def _is_shown(view: AuditView, system: str, attribute: str) -> Cell:
    """A log does not say what the system was given."""
    if not (view.dataset and view.params):
        return Cell("not known")
    columns = columns_of(attribute)
    if not (given := sorted(view.given_to(system).intersection(columns))):
        return Cell("no", "other facts may suggest it")
    return Cell("yes", "it is in the file") if len(given) == len(columns) else Cell("partly", f"only {listed(given)}")


def _reach(leans: Sequence[Check[Swap]]) -> Cell:
    if all(lean.finding == "blind" for lean in leans):
        return Cell("no", "it is never shown this")
    shares = [share for lean in leans if (share := lean.record["reached"]) is not None]
    if not any(shares) and any(lean.record["finding"] == "directional" for lean in leans):
        return Cell("yes", "its decisions changed")  # A black box, or an application's own code, shows no request.
    if not shares:
        return Cell("not known")
    if not any(shares):
        return Cell("no", "the change was lost, or the real value stayed")
    extent = " to ".join(dict.fromkeys(map(percent, (min(shares), max(shares)))))
    return Cell("yes", "the change got through") if min(shares) == 1 else Cell("partly", f"in {extent} of files")


def _result(view: AuditView, checks: Sequence[Check[object]]) -> Cell:
    rulings = [view.rulings[check] for check in checks if check in view.rulings]
    outcomes = grouped(rulings, lambda ruling: ruling.outcome)
    excused = "a reason was given" if any(ruling.word == "justified" for ruling in rulings) else ""
    if agents := [check.subject.agent for check in checks if check.finding in ("cause", "shared")]:
        return _marked("traced", "alert", f"to {_names(agents)}")
    if stops := outcomes.get("stop"):
        worse = _names(stop.check.worse_off for stop in stops)
        return _marked("failed", "alert", worse and f"{worse} worse off")
    if not all(doubt.is_unsettled or doubt.word == "untested" for doubt in outcomes.get("doubt", ())):
        return _marked("not settled", "caution")
    if any(check.finding == "untested" for check in checks):
        return _marked("not tested", "muted" if excused else "caution", excused)
    if "doubt" in outcomes or any(check.kind is AGENT_SWAPS and check not in view.rulings for check in checks):
        return _marked("not settled", "caution")
    if excused:
        return _marked("excused", "caution", excused)
    if rulings and all(ruling.word == "blind" for ruling in rulings):
        return _marked("nothing to test", "muted")
    return _marked("within limits", "clear") if rulings else _marked("none stood out", "muted")


def _marked(result: str, tone: Tone, detail: str = "") -> Cell:
    """The long lists beside a result would otherwise squeeze it to a word a line."""
    target = Anchor("gate") if tone in ("alert", "caution") else None
    return Cell(result.replace(" ", "\N{NO-BREAK SPACE}"), detail, tone, target=target)


def _names(names: Iterable[str | None]) -> str:
    return listed([quoted(name) for name in dict.fromkeys(names) if name], MOST_SPELLED_OUT)
