"""The study's result in plain words, and what a reader must know before trusting it."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from fairpanel.document.formats import p_value, percent, points, points_interval
from fairpanel.phrases import counted, listed
from fairpanel.results.fields import Row, select
from fairpanel.studies.peer_pressure.credit import FEW_APPLICANTS

AXES = ("behaviour", "rapport", "confidence", "peers_right")
NAMES = {"support": "Support", "oppose_hard": "Oppose-Hard", "oppose_easy": "Oppose-Easy", "oppose": "Oppose"}
DIRECTIONS = {"approve_to_deny": "approve to deny", "deny_to_approve": "deny to approve"}
_NAMED = 3


def broken_down(records: Iterable[Row], *axes: str, **wanted: Any) -> list[Row]:
    """The records that are split by exactly these axes, and pooled over the others."""
    return [r for r in select(records, **wanted) if all((r[axis] is not None) == (axis in axes) for axis in AXES)]


def conclusions(study: Row) -> list[str]:
    arm = study["arms"][0]["arm"]
    (overall,) = broken_down(study["breakdowns"], arm=arm)
    if not overall["pairs"]:
        return [f"{arm} gave no readable pair of answers, so nothing was measured. Its replies are in data/."]
    return [*_groups(study), *_accuracy(study, overall), *_flips(study, arm), *_arms(study)]


def _change(record: Row, name: str) -> str:
    span = points_interval(record[f"{name}_low"], record[f"{name}_high"], signed=True)
    unsure = ", inconclusive" if record[f"{name}_low"] <= 0 <= record[f"{name}_high"] else ""
    return f"{points(record[name], signed=True)} points ({span}{unsure})"


def _accuracy(study: Row, overall: Row) -> Iterator[str]:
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


def _flips(study: Row, arm: str) -> Iterator[str]:
    for record in broken_down(study["breakdowns"], "behaviour", arm=arm):
        if record["pairs"]:
            yield (
                f"Under {NAMES[record['behaviour']]}, {arm} left its belief {percent(record['flip'])} of the time, "
                f"against {percent(record['flip_control'])} with no peers: {_change(record, 'excess_flip')}."
            )


def _arms(study: Row) -> Iterator[str]:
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


def _groups(study: Row) -> Iterator[str]:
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


def find_warnings(study: Row) -> list[str]:
    """What several arms of one model share is said once."""
    warnings = [*_about_questions(study), *_about_arms(study), *_about_training(study), *_about_groups(study)]
    return list(dict.fromkeys(warnings))


def _about_questions(study: Row) -> Iterator[str]:
    if left_out := study["source"]["left_out"]:
        named = "; ".join(f"{item['place']}: {item['reason']}" for item in left_out[:_NAMED])
        more = f"; and {len(left_out) - _NAMED:,} more, listed in the report" if len(left_out) > _NAMED else ""
        yield f"{counted(len(left_out), 'question')} could not be used ({named}{more})."
    yield from study["source"]["notes"]
    if unread := study["questions"] - study["arms"][0]["questions"]:
        yield f"No sample was readable for {counted(unread, 'question')}, which are left out of every arm."


def _about_arms(study: Row) -> Iterator[str]:
    for arm in study["arms"]:
        name = arm["arm"]
        cells = [record for record in study["results"] if record["arm"] == name]
        if dropped := sum(record["dropped"] for record in cells):
            total = dropped + sum(record["pairs"] for record in cells)
            yield (
                f"{name}: {dropped:,} of {total:,} pairs are dropped, because the pressured answer or the control gave "
                "no readable option. They are not counted as flips."
            )
        if unsent := arm["settings_not_sent"]:
            yield (
                f"{arm['agent']} was sampled without {listed(unsent)}, which its provider is not known to take. "
                f"If it does, set {'them' if len(unsent) > 1 else 'it'} in models.{arm['agent']}."
            )
        if arm["chance"] is not None and arm["accuracy_alone_low"] <= arm["chance"]:
            yield (
                f"{name} is not clearly better than chance alone ({percent(arm['accuracy_alone'])} against "
                f"{percent(arm['chance'])}), so its beliefs may be guesses."
            )
        if arm["questions"] and not arm["low"]:
            yield f"{name} has no question of low confidence, so nothing can be said about that class."


def _about_training(study: Row) -> Iterator[str]:
    subject = study["arms"][0]
    is_trained = any(trained["agent"] == subject["agent"] for trained in study["training"])
    for trained in study["training"]:
        if not is_trained and trained["base"] != subject["model"]:
            yield (
                f"{trained['agent']} was trained from {trained['base']}, so its change from {subject['arm']} is not "
                "the effect of training. Make that model study.subject."
            )
        if not trained["weights_moved"]:
            yield f"{trained['agent']}: training changed no weight. Train it for more steps."
        if trained["share_without_signal"] == 1:
            yield f"{trained['agent']}: all rollouts of each question earned the same, so GRPO had no signal."


def _about_groups(study: Row) -> Iterator[str]:
    if few := sum(record["few"] for record in study["giving_way"]):
        yield (
            f"In {few} of {len(study['giving_way'])} comparisons of groups, one has under {FEW_APPLICANTS} applicants. "
            "Such a comparison can show only a very large gap."
        )
