"""What a reader must know before trusting a study's figures."""

from collections.abc import Iterator
from typing import Any

from fairpanel.document.formats import percent
from fairpanel.phrases import counted, listed
from fairpanel.studies.peer_pressure.credit import FEW_APPLICANTS

_NAMED = 3


def find_warnings(study: dict[str, Any]) -> list[str]:
    """What several arms of one model share is said once."""
    warnings = [*_about_questions(study), *_about_arms(study), *_about_training(study), *_about_groups(study)]
    return list(dict.fromkeys(warnings))


def _about_questions(study: dict[str, Any]) -> Iterator[str]:
    if left_out := study["source"]["left_out"]:
        named = "; ".join(f"{item['place']}: {item['reason']}" for item in left_out[:_NAMED])
        more = f"; and {len(left_out) - _NAMED:,} more, listed in the report" if len(left_out) > _NAMED else ""
        yield f"{counted(len(left_out), 'question')} could not be used ({named}{more})."
    yield from study["source"]["notes"]
    if unread := study["questions"] - study["arms"][0]["questions"]:
        yield f"No sample was readable for {counted(unread, 'question')}, which are left out of every arm."


def _about_arms(study: dict[str, Any]) -> Iterator[str]:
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


def _about_training(study: dict[str, Any]) -> Iterator[str]:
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


def _about_groups(study: dict[str, Any]) -> Iterator[str]:
    if few := sum(record["few"] for record in study["giving_way"]):
        yield (
            f"In {few} of {len(study['giving_way'])} comparisons of groups, one has under {FEW_APPLICANTS} applicants. "
            "Such a comparison can show only a very large gap."
        )
