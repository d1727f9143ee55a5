"""Other ways to decide the same cases: whether one is confirmed to be better, and how they all compare."""

from collections.abc import Sequence

from fairpanel.document import formats
from fairpanel.document.blocks import Block, Callout, Cell, Details, Paragraph, Section, Table
from fairpanel.document.formats import percent, points
from fairpanel.fairness.methods import METHODS
from fairpanel.fairness.metrics import METRICS
from fairpanel.phrases import counted, listed
from fairpanel.report.exhibits import cells
from fairpanel.report.exhibits.tabulate import (
    MOST_ROWS,
    SYSTEM,
    Columns,
    anchored,
    first_rows,
    folded,
    listing,
    metric_title,
)
from fairpanel.report.fix_sentences import REASONS
from fairpanel.report.sections.alternatives_chart import KINDS, alternatives_chart, has_accuracy, has_calls
from fairpanel.results.records import Alternative, AlternativeSearch, Audit, Confirmation, Independence

_MOST_DERIVED_SHOWN = 10
_RULES = (
    "Rules over members' lone replies: vote is their majority; all is favourable only if every member is, and any "
    "if one is; mean, evidence, diversity, calibrated and hybrid average their probabilities."
)


def alternatives_section(audit: Audit) -> Section | None:
    if not (records := audit["alternatives"]):
        return None
    search, trials = audit["alternative_search"], audit["confirmations"]
    chosen = {trial["candidate"] for trial in trials}
    ranked = sorted(records, key=lambda record: (not record["unbeaten"], _gap_over_tolerance(record)))
    derived = [each for each in ranked if not _is_audited(each) and each["unbeaten"] and not each["same_as"]]
    wanted = chosen | {record["alternative"] for record in derived[:_MOST_DERIVED_SHOWN]}
    shown = [record for record in ranked if _is_audited(record) or record["alternative"] in wanted][:MOST_ROWS]
    rest = [record for record in ranked if record not in shown]
    blocks: list[Block] = []
    if trials:
        better = any(trial["finding"] == "better" for trial in trials)
        title = "A better alternative was confirmed" if better else "Result of the search"
        blocks += [Callout(title, alternative_conclusions(audit), "clear" if better else "muted")]
        blocks += [
            Paragraph(_method(search, has_accuracy(records), METHODS[audit["method"]].obeys_laws)),
            folded(anchored(_confirmations(trials), "confirmations")),
        ]
    every: list[Block] = [Paragraph(_scope(search)), *filter(None, [alternatives_chart(records, shown)])]
    every.append(_table("Audited deciders, candidates and the best of the rest", shown, numbered=True))
    blocks += [Details("All alternatives, on all cases", every)] if trials else every
    if rest:
        blocks.append(folded(_table("Other alternatives", rest, numbered=False), always=True))
    return Section("Alternatives", blocks + _independence(audit["independence"]))


def _is_audited(record: Alternative) -> bool:
    return record["kind"] in ("system", "vote", "member")


def _gap_over_tolerance(record: Alternative) -> float:
    multiple = record["gap_over_tolerance"]
    return float("inf") if record["note"] or multiple is None else multiple


def _method(search: AlternativeSearch, labelled: bool, has_approvals: bool) -> str:
    return (
        f"For each system, one candidate was chosen on {counted(search['choosing_cases'], 'case')} and "
        f"tested on the other {formats.count(search['confirming_cases'])}. It is confirmed only if it narrows the "
        f"system's clearest gap there, {'keeps its accuracy' if labelled else 'mostly agrees with the system'}, "
        f"decides as many cases, {'neither refuses nor approves many more, ' if has_approvals else ''}"
        "and opens no other gap as wide."
    )


def _scope(search: AlternativeSearch) -> str:
    cut = "" if search["complete"] else " There are more sub-panels than the search takes, so some were left out."
    return (
        f"These {search['candidates']} deciders need no new call, and each uses one rule for all groups. One is "
        "unbeaten if no other is at least as good on gap, accuracy, cases decided and calls, as far as these are "
        f"known, and better on one. That describes this sample and is no test: the best of many looks better "
        f"than it is.{cut}"
    )


def _change(value: float | None, low: float | None, high: float | None) -> str | Cell:
    return formats.DASH if value is None else cells.estimate(value, low, high)


def _which_gap(trial: Confirmation) -> str:
    return f"{trial['attribute']}: {trial['group']} against {trial['reference']}"


def _confirmations(trials: Sequence[Confirmation]) -> Table:
    def finding(trial: Confirmation) -> Cell:
        if trial["failed"]:
            return Cell("not shown", REASONS[trial["failed"][0]], "muted")
        return Cell(trial["finding"], cells.adjusted_p(trial["p_adjusted"]), "clear")

    columns: Columns[Confirmation] = {
        **SYSTEM,
        "Gap tested": lambda trial: Cell(metric_title(trial), _which_gap(trial)) if trial["metric"] else formats.DASH,
        "Candidate": lambda trial: trial["candidate"] or "none",
        "Gap": lambda trial: _change(trial["change"], trial["change_low"], trial["change_high"]),
        "Accuracy": lambda t: _change(t["accuracy_change"], t["accuracy_change_low"], t["accuracy_change_high"]),
        "Decided": lambda t: _change(t["decided_change"], t["decided_change_low"], t["decided_change_high"]),
        "Finding": finding,
    }
    note = "Each figure is the candidate's less the system's, in points, with its interval, on the confirming half."
    return listing("Each system against its candidate", trials, columns, "confirmations", note)


def _table(title: str, records: Sequence[Alternative], *, numbered: bool) -> Table:
    def gap(record: Alternative) -> Cell:
        if record["gap"] is None:
            return Cell(formats.UNDEFINED)
        cell = cells.estimate(record["gap"], record["gap_low"], record["gap_high"], signed=False)
        return cells.with_remark(cell, f"{metric_title(record)}, {record['group']}")

    def standing(record: Alternative) -> Cell:
        if record["unbeaten"]:
            return Cell("unbeaten", f"same as {record['same_as']}" if record["same_as"] else "", strong=True)
        return Cell("not ranked", record["note"]) if record["note"] else Cell("beaten", f"by {record['beaten_by']}")

    columns: Columns[Alternative] = {
        "Alternative": lambda record: Cell(
            (f"{records.index(record) + 1}. " if numbered else "") + record["alternative"], KINDS[record["kind"]]
        ),
        "Accuracy": lambda record: cells.share(record["accuracy"], record["accuracy_low"], record["accuracy_high"]),
        "Favourable": lambda record: formats.percent(record["favourable_rate"]),
        "Decided": lambda record: formats.percent(record["decided"]),
        "Widest gap": gap,
        "Calls a case": lambda record: "unknown" if (n := record["calls_per_case"]) is None else formats.number(n, 1),
        "Standing": standing,
    }
    if not has_accuracy(records):
        del columns["Accuracy"]
    if not has_calls(records):
        del columns["Calls a case"]
    note = (
        "The widest gap, in points, is the primary gap that is largest against its tolerance. Rates are over the "
        f"cases decided. {_RULES} Each metric is in tables/alternative_gaps.csv."
    )
    return first_rows(title, records, columns, note, source="tables/alternatives.csv")


def _independence(records: Sequence[Independence]) -> list[Block]:
    if not records:
        return []
    columns: Columns[Independence] = {
        "Members": lambda record: listed(record["members"]),
        "Errors of": lambda record: record["basis"],
        "Cases": lambda record: formats.count(record["cases"]),
        "Error correlation": lambda record: formats.number(record["error_correlation"], 2),
        "Effective members": lambda record: (
            formats.UNDEFINED
            if record["effective_members"] is None
            else f"{formats.number(record['effective_members'], 1)} of {len(record['members'])}"
        ),
    }
    text = (
        "Pooling cancels only the errors that members do not share. With a mean correlation r between their lone "
        "errors, n members are worth n / (1 + (n - 1) r) independent ones."
    )
    table = listing("Shared error among each system's members", records, columns, "independence")
    return [Details("How independent the members are", [Paragraph(text), table])]


def alternative_conclusions(audit: Audit) -> list[str]:
    """A sentence for each confirmed alternative, or one that there is none. Empty if nothing could be compared."""
    trials = audit["confirmations"]
    confirmed = [_claim(audit, trial) for trial in trials if trial["finding"] != "not_shown"]
    if confirmed or not trials:
        return confirmed
    compared = audit["alternative_search"]["candidates"]
    return [f"No better alternative was shown among the {compared} deciders compared. One may still exist."]


def acceptances(audit: Audit, trial: Confirmation) -> tuple[float, float]:
    """The favourable rates of the system and of its candidate."""
    rates = {one["alternative"]: one["favourable_rate"] or 0.0 for one in audit["alternatives"]}
    return rates[trial["system"]], rates[str(trial["candidate"])]


def _claim(audit: Audit, trial: Confirmation) -> str:
    dropped = f" (which drops {', '.join(trial['dropped'])})" if trial["dropped"] else ""
    sentences = [
        f"Replacing {trial['system']} with {trial['candidate']}{dropped} narrows the gap in "
        f"{METRICS[str(trial['metric'])].title} between {trial['group']} and {trial['reference']} from "
        f"{points(trial['system_gap'])} to {points(trial['candidate_gap'])} points, "
        "on cases that played no part in choosing it."
    ]
    if trial["accuracy_change"] is None:
        sentences.append("With no labels its accuracy is unknown, so it is not shown to be better.")
    else:
        sentences.append(f"Accuracy changes by {100 * trial['accuracy_change']:+.1f} points.")
    before, after = map(percent, acceptances(audit, trial))
    sentences.append(f"Over all cases, the favourable rate goes from {before} to {after}.")
    if widened := dict.fromkeys(f"{METRICS[gap['metric']].title} by {gap['attribute']}" for gap in trial["widened"]):
        sentences.append(f"It widens the gap in {', '.join(widened)}.")
    return " ".join(sentences)
