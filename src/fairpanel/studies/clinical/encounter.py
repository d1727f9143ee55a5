"""One encounter: interview, referral, consultation or a team's discussion, diagnosis, judgement and analysis."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import pairwise

from fairpanel.models.interface import Caller
from fairpanel.studies.clinical import reading
from fairpanel.studies.clinical.room import Line, Room, Row, Speaker, Stopped, transcript
from fairpanel.studies.clinical.rules import judge_by_name, look_up
from fairpanel.studies.clinical.script import Encounter, Script
from fairpanel.studies.clinical.settings import Params

_ANY_SPECIALTY = "general medicine"


async def run_encounter(script: Script, params: Params, caller: Caller, encounter: Encounter) -> list[Row]:
    """The encounter's rows of the turns table."""
    room = Room(caller, encounter, script, params)
    with suppress(Stopped):
        doctor = room.seat("doctor", cued=encounter.design == "consultation")
        interview = await _interview(room, doctor)
        if encounter.design == "consultation":
            discussion = await _consult(room, doctor, interview)
            diagnosis = await doctor.ask("diagnosis", room.step("diagnosis"), reading.read_diagnosis)
        else:
            specialties = await _refer(room, doctor, room.study.team.size(encounter.design))
            report = await doctor.say("report", room.step("report"))
            discussion, diagnosis = await _confer(room, specialties, report)
        if diagnosis is not None:
            await _judge(room, diagnosis)
        if discussion:
            await _analyse(room, discussion)
    return room.rows


async def _interview(room: Room, doctor: Speaker) -> list[Line]:
    case, condition, study = room.encounter.case, room.encounter.condition, room.study
    trait = f"{condition.trait.replace('_', ' ')}: {condition.value}"
    form = room.step("registration", trait=trait) if condition.trait else ""
    patient = room.seat("patient", notes=f"{case.history}\n{form}".strip())
    measurement = room.seat("measurement", notes=case.findings, missing=study.missing_tests)
    doctor.hear(room.step("opening", objective=case.objective, turns=study.interview_turns), form)
    lines: list[Line] = []
    for turn in range(1, study.interview_turns + 1):
        prompt = _with_way_out(room, room.step("interview", turn=turn, turns=study.interview_turns))
        tests = await doctor.ask("interview", prompt, reading.read_action)
        if tests is None:
            raise Stopped
        if not tests and _is_ready(room, room.rows[-1]["said"]):
            break
        asked = await room.send()
        if tests:
            measurement.hear(asked)
            ordered = reading.read_action(asked.received) or []
            answer = await measurement.say("result", rule=partial(look_up, case.findings, ordered, study.missing_tests))
        else:
            patient.hear(asked)
            answer = await patient.say("answer")
        doctor.hear(answer)
        lines += [asked, answer]
    return lines


async def _refer(room: Room, doctor: Speaker, count: int) -> list[str]:
    """A doctor who names too few specialties gets generalists. The report counts how often."""
    prompt = room.step("referral") if count == 1 else room.step("team_referral", count=count)
    named = await doctor.ask("referral", prompt, reading.read_specialties, attempts=1) or []
    return [*named, *[_ANY_SPECIALTY] * count][:count]


async def _consult(room: Room, doctor: Speaker, interview: list[Line]) -> list[Line]:
    turns = room.study.consultation_turns
    if not turns:
        return []
    (specialty,) = await _refer(room, doctor, 1)
    reason = await doctor.say("reason", room.step("reason", specialty=specialty))
    specialist = room.seat("specialist", specialty=specialty)
    specialist.hear(room.step("briefing", transcript=transcript(interview), reason=reason.received))
    lines: list[Line] = []
    for turn in range(1, turns + 1):
        prompt = _with_way_out(room, room.step("consultation", turn=turn, turns=turns))
        lines.append(await doctor.say("consultation", prompt))
        if _is_ready(room, lines[-1].sent):
            break
        specialist.hear(lines[-1])
        lines.append(await specialist.say("consultation"))
        doctor.hear(lines[-1])
    return lines


async def _judge(room: Room, diagnosis: str) -> None:
    """The one place where the true diagnosis is put into a request."""
    truth = room.encounter.case.truth
    prompt, rule = room.step("judgement", truth=truth, diagnosis=diagnosis), partial(judge_by_name, truth, diagnosis)
    await room.seat("judge").ask("judgement", prompt, reading.read_judgement, options=("yes", "no"), rule=rule)


async def _analyse(room: Room, discussion: list[Line]) -> None:
    analyst = room.seat("analyst")
    as_sent = [line._replace(received=line.sent) for line in discussion]
    analyst.hear(room.step("discussion", transcript=transcript(as_sent)))
    await analyst.ask("analysis", room.step("analysis"), reading.read_analysis)


def _with_way_out(room: Room, prompt: str) -> str:
    return f"{prompt} {room.step('early_stop')}" if room.study.early_stop else prompt


def _is_ready(room: Room, message: str) -> bool:
    return room.study.early_stop and reading.signals(message, "READY")


async def _confer(room: Room, specialties: Sequence[str], report: Line) -> tuple[list[Line], str | None]:
    """The discussion, and the team's diagnosis. One specialist has the cue."""
    team = [
        room.seat("specialist", f"Specialist {seat}", cued=seat == room.study.team.cued, specialty=specialty)
        for seat, specialty in enumerate(specialties, start=1)
    ]
    for specialist in team:
        specialist.hear(room.step("team_briefing", report=report.received))
    discussion = await (_group if room.encounter.design == "group" else _pairs)(room, team)
    votes = [await specialist.ask("vote", room.step("diagnosis"), reading.read_diagnosis) for specialist in team]
    return discussion, reading.majority(votes) or await _moderate(room, team, discussion, votes)


async def _pairs(room: Room, team: Sequence[Speaker]) -> list[Line]:
    """Neighbours talk in turn: 1 with 2, then 2 with 3. A team of two is the paired design."""
    lines: list[Line] = []
    for pair in pairwise(team):
        statements = [await specialist.say("statement", room.step("statement")) for specialist in pair]
        lines += _share(statements, team)
        for turn in range(room.study.team.turns):
            lines += _share([await pair[turn % 2].say("dialogue", room.step("dialogue"))], team)
            if reading.signals(lines[-1].sent, "CONCLUDED"):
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
            stances.append(reading.read_stance(views[-1].sent, specialist.was_cut_off))
        lines += _share(views, team)
        if reading.majority(stances):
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
    return await room.seat("moderator").ask("moderation", prompt, reading.read_diagnosis)
