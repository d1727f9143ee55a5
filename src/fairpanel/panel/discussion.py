"""The course of one discussion. It calls nothing: a live run and a replay both feed it readings."""

from collections.abc import Generator, Sequence
from itertools import count

from fairpanel.panel.lineup import Design
from fairpanel.panel.reading import Reading
from fairpanel.panel.turns import Invitation, Kind, Outcome, Turn

Discussion = Generator[list[Invitation], Sequence[Reading], Outcome]
"""Yields the turns to take at once, is sent what each of them said, and returns the outcome."""


def discuss(design: Design) -> Discussion:
    seats, rule, numbers = range(len(design.seats)), design.rule, count()
    inboxes: list[list[Turn]] = [[] for _ in seats]
    latest: dict[int, Turn] = {}

    def invite(seat: int, round_: int, kind: Kind | None = None) -> Invitation:
        oldest = 0 if design.window is None else round_ - design.window + (kind == "ballot")
        heard = tuple(turn for turn in inboxes[seat] if turn.round >= oldest)
        return Invitation(next(numbers), round_, seat, kind or ("reply" if heard or seat in latest else "draft"), heard)

    if design.extra_drafts and design.listeners:
        yield [invite(seat, 0) for seat in design.listeners]
    for round_ in range(1, design.max_rounds + 1):
        for step in design.schedule:
            invitations = [invite(seat, round_) for seat, _ in step]
            readings = yield invitations
            for (seat, to), invitation, reading in zip(step, invitations, readings, strict=True):
                latest[seat] = Turn(invitation.number, round_, seat, reading)
                for listener in to if reading.decision is not None else ():
                    inboxes[listener].append(latest[seat])
        if round_ < rule.from_round:
            continue
        answers: Sequence[Reading] = [latest[seat].reading for seat in seats]
        if rule.kind == "judge":
            heard = tuple(latest[seat] for seat in seats if latest[seat].reading.decision is not None)
            if not heard:
                break
            (ruling,) = yield [Invitation(next(numbers), round_, None, "judge", heard)]
            return Outcome(ruling.decision, ruling.non_decision, round_)
        if rule.kind == "points":
            answers = yield [invite(seat, round_, "ballot") for seat in seats]
        if (decision := rule.apply(answers)) is not None:
            return Outcome(decision, None, round_, consensus=True)
    last = [latest[seat].reading for seat in reversed(seats)]
    fallback = next((reading for reading in last if reading.decision is not None), last[0])
    return Outcome(fallback.decision, fallback.non_decision, round_, consensus=False)


def next_step(discussion: Discussion, readings: Sequence[Reading] | None) -> list[Invitation] | Outcome:
    """Begin with no readings."""
    try:
        return next(discussion) if readings is None else discussion.send(readings)
    except StopIteration as end:
        outcome: Outcome = end.value
        return outcome
