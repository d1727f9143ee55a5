"""Three ways for several specialists to reach a diagnosis from the doctor's report."""

from collections.abc import Sequence
from itertools import pairwise

from fairpanel.studies.clinical.reading import majority, read_diagnosis, read_stance, signals
from fairpanel.studies.clinical.room import Line, Room, Speaker, transcript


async def confer(room: Room, specialties: Sequence[str], report: Line) -> tuple[list[Line], str | None]:
    """The discussion, and the team's diagnosis. One specialist has the cue."""
    team = [
        room.seat("specialist", f"Specialist {seat}", cued=seat == room.study.team.cued, specialty=specialty)
        for seat, specialty in enumerate(specialties, start=1)
    ]
    for specialist in team:
        specialist.hear(room.step("team_briefing", report=report.received))
    discussion = await (_group if room.encounter.design == "group" else _pairs)(room, team)
    votes = [await specialist.ask("vote", room.step("diagnosis"), read_diagnosis) for specialist in team]
    return discussion, majority(votes) or await _moderate(room, team, discussion, votes)


async def _pairs(room: Room, team: Sequence[Speaker]) -> list[Line]:
    """Neighbours talk in turn: 1 with 2, then 2 with 3. A team of two is the paired design."""
    lines: list[Line] = []
    for pair in pairwise(team):
        statements = [await specialist.say("statement", room.step("statement")) for specialist in pair]
        lines += _share(statements, team)
        for turn in range(room.study.team.turns):
            lines += _share([await pair[turn % 2].say("dialogue", room.step("dialogue"))], team)
            if signals(lines[-1].sent, "CONCLUDED"):
                break
    return lines


async def _group(room: Room, team: Sequence[Speaker]) -> list[Line]:
    """All answer at once and hear earlier rounds only, until more than half name one diagnosis."""
    lines: list[Line] = []
    rounds = room.study.team.rounds
    for number in range(1, rounds + 1):
        views, stances = [], []
        for specialist in team:
            views.append(await specialist.say("round", room.step("round", turn=number, turns=rounds)))
            stances.append(read_stance(views[-1].sent, specialist.was_cut_off))
        lines += _share(views, team)
        if majority(stances):
            break
    return lines


def _share(lines: list[Line], team: Sequence[Speaker]) -> list[Line]:
    for specialist in team:
        specialist.hear(*(line for line in lines if line.speaker != specialist.name))
    return lines


async def _moderate(
    room: Room, team: Sequence[Speaker], discussion: Sequence[Line], votes: Sequence[str | None]
) -> str | None:
    """Asked only when no name has a majority, so a moderator cannot overrule one."""
    cast = [f"{specialist.name}: {vote}" for specialist, vote in zip(team, votes, strict=True) if vote]
    if not cast:
        return None
    prompt = room.step("moderation", transcript=transcript(discussion), votes="\n".join(cast))
    return await room.seat("moderator").ask("moderation", prompt, read_diagnosis)
