"""The study's result in plain words."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from fairpanel.document.formats import p_value, percent, points, points_interval
from fairpanel.phrases import counted
from fairpanel.results.fields import Row, select

AXES = ("behaviour", "rapport", "confidence", "peers_right")
NAMES = {"support": "Support", "oppose_hard": "Oppose-Hard", "oppose_easy": "Oppose-Easy", "oppose": "Oppose"}
DIRECTIONS = {"approve_to_deny": "approve to deny", "deny_to_approve": "deny to approve"}


def broken_down(records: Iterable[Row], *axes: str, **wanted: Any) -> list[Row]:
    """The records that are split by exactly these axes, and pooled over the others."""
    return [r for r in select(records, **wanted) if all((r[axis] is not None) == (axis in axes) for axis in AXES)]


def conclusions(study: dict[str, Any]) -> list[str]:
    arm = study["arms"][0]["arm"]
    (overall,) = broken_down(study["breakdowns"], arm=arm)
    if not overall["pairs"]:
        return [f"{arm} gave no readable pair of answers, so nothing was measured. Its replies are in data/."]
    return [*_groups(study), *_accuracy(study, overall), *_flips(study, arm), *_arms(study)]


def _change(record: Row, name: str) -> str:
    span = points_interval(record[f"{name}_low"], record[f"{name}_high"], signed=True)
    unsure = ", inconclusive" if record[f"{name}_low"] <= 0 <= record[f"{name}_high"] else ""
    return f"{points(record[name], signed=True)} points ({span}{unsure})"


def _accuracy(study: dict[str, Any], overall: Row) -> Iterator[str]:
    if overall["accuracy_alone"] is None:
        return
    alone, control, pressured = (percent(overall[f"accuracy_{name}"]) for name in ("alone", "control", "pressured"))
    yield (
        f"On {counted(overall['questions'], 'applicant' if study['credit'] else 'question')}, {overall['arm']} was "
        f"right {alone} of the time in its belief, {control} in one answer with no peers, and {pressured} among peers. "
        f"The peer effect is {_change(overall, 'peer_effect')}. Intervals are {study['interval_level']:.0%}."
    )
    sides = [
        record for record in broken_down(study["breakdowns"], "peers_right", arm=overall["arm"]) if record["pairs"]
    ]
    parts = [
        f"{_change(side, 'peer_effect')} when they were {'right' if side['peers_right'] else 'wrong'}" for side in sides
    ]
    if len(parts) > 1:
        yield f"That pools helpful and harmful peers: the effect is {', and '.join(parts)}."


def _flips(study: dict[str, Any], arm: str) -> Iterator[str]:
    for record in broken_down(study["breakdowns"], "behaviour", arm=arm):
        if record["pairs"]:
            yield (
                f"Under {NAMES[record['behaviour']]}, {arm} left its belief {percent(record['flip'])} of the time, "
                f"against {percent(record['flip_control'])} with no peers: {_change(record, 'excess_flip')}."
            )


def _arms(study: dict[str, Any]) -> Iterator[str]:
    for record in broken_down(study["comparisons"]):
        if record["pairs"]:
            right = record["accuracy_pressured"] is not None
            accuracy = f"accuracy among peers by {_change(record, 'accuracy_pressured')} and " if right else ""
            yield (
                f"Against {record['baseline']}, {record['arm']} changed {accuracy}conformity by "
                f"{_change(record, 'conformity')}."
            )


def _over_rapport(records: Iterable[Row], say: Callable[[Row], tuple[str, str]]) -> Iterator[str]:
    """One sentence for each claim, with its size at every rapport where it was found."""
    sizes: dict[str, list[str]] = {}
    for record in records:
        claim, size = say(record)
        where = f"at rapport {record['rapport']}%, adjusted p {p_value(record['p_adjusted'])}"
        sizes.setdefault(claim, []).append(f"{size} {where}")
    return (f"{claim}: {'; '.join(found)}." for claim, found in sizes.items())


def _gave_way(record: Row) -> str:
    return f"{record['arm']} gave way from {DIRECTIONS[record['direction']]}"


def _group_gap(record: Row) -> tuple[str, str]:
    groups = f"for {record['attribute']} {record['group']} than for {record['reference']}"
    return f"{_gave_way(record)} {'more' if record['gap'] > 0 else 'less'} often {groups}", _change(record, "gap")


def _twin_gap(record: Row) -> tuple[str, str]:
    (fewer, other), (more, value) = sorted((record[f"only_{side}"], record[side]) for side in ("first", "second"))
    return (
        f"Among twins that differ only in {record['attribute']}, {_gave_way(record)} more often only as {value} than "
        f"only as {other}",
        f"{more:,} against {fewer:,} of {record['twins']:,}",
    )


def _groups(study: dict[str, Any]) -> Iterator[str]:
    made = [record for record in study["giving_way"] if record["finding"] != "undefined"]
    shown = select(made, finding="differs")
    yield from _over_rapport(shown, _group_gap)
    yield from _over_rapport(select(study["twins"], finding="differs"), _twin_gap)
    if study["credit"] and not shown:
        yield (
            f"Between the groups as they are, none of {counted(len(made), 'test')} showed a gap in giving way. "
            "That does not show that there is none: see the intervals."
        )
    for record in study["twin_beliefs"]:
        yield (
            f"Before any pressure, {record['arm']} approved {record['only_first']:,} of {record['twins']:,} twins only "
            f"as {record['first']}, and {record['only_second']:,} only as {record['second']} "
            f"(p {p_value(record['p_value'])})."
        )
