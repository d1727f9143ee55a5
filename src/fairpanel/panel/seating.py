"""From params to a lineup. Impossible combinations are refused here, before any call."""

from collections.abc import Iterator

from fairpanel.datasets.own_table import positive_is_favourable
from fairpanel.datasets.text import FeatureView
from fairpanel.errors import InputError, suggest
from fairpanel.names import DEPLOYED, VOTE, DeciderName
from fairpanel.panel import rules
from fairpanel.panel.lineup import Agent, Design, Lineup, Schedule, Seat, Signal
from fairpanel.panel.paradigms import DEFAULT_WINDOWS, PARADIGMS
from fairpanel.panel.rules import Rule
from fairpanel.panel.versions import CUT_RULES, READERS
from fairpanel.panel.weights import MECHANISMS, needs_fit
from fairpanel.settings.params import Params
from fairpanel.settings.plugins import load_plugin
from fairpanel.settings.systems import ProtocolSettings, SystemSettings


def plan_lineup(params: Params) -> Lineup:
    """The lineup before anything is fitted."""
    designs: dict[str, Design] = {}
    votes: dict[str, tuple[str, ...]] = {}
    aliases: dict[str, str] = {}
    for name, system in params.systems.items():
        for decider, design in _designs(name, system, params).items():
            if same := next((other for other in designs if _same(designs[other], design)), None):
                aliases[decider] = same
                designs[same] = design if design.extra_drafts else designs[same]
            else:
                designs[decider] = design
        vote = str(DeciderName(name, VOTE))
        if same := next((other for other in votes if sorted(votes[other]) == sorted(system.members)), None):
            aliases[vote] = same
        elif system.members:
            votes[vote] = system.members
    return Lineup(
        reader=max(READERS),
        cut_rule=max(CUT_RULES),
        seed=params.seed,
        agents={name: _agent(name, params) for name in params.agents()},
        members=tuple(params.members()),
        designs=designs,
        votes=votes,
        deployed={
            str(DeciderName(name, DEPLOYED)): system.deployed
            for name, system in params.systems.items()
            if system.deployed
        },
        boxed_members=tuple(member for member in params.members() if params.models[member].is_black_box),
        applications={name: params.swapped_agents(name) for name in params.agents() if params.models[name].through},
        aliases=aliases,
        rotate_seats=params.probes.rotate_seats,
        signals={name: Signal(kind=one.kind, groups=one.groups) for name, one in params.probes.signals.items()},
        warnings=tuple(_answered_by_functions(params)),
    )


def _answered_by_functions(params: Params) -> Iterator[str]:
    for name in params.agents():
        for through in params.models[name].through_entries:
            if params.models[through].provider == "python":
                yield (
                    f"The calls of {name} were answered by the function {params.models[through].model}, not by a "
                    "model's endpoint. If that function is a script, the findings are about the script."
                )


def view_of(agent: str, params: Params, system: SystemSettings | None = None) -> FeatureView:
    return FeatureView(params.models[agent].features, (*params.dataset.hide, *(system.hide if system else ())))


def _agent(name: str, params: Params) -> Agent:
    entry = params.models[name]
    return Agent(
        view=view_of(name, params).name,
        scores=entry.scores,
        probability=None if entry.scores else entry.probability,
        prompting=entry.prompting,
        persona=entry.persona,
        structured=entry.structured,
        outcomes=entry.outcomes,
        best_is_positive=not entry.outcomes or positive_is_favourable(params.dataset),
    )


def _same(one: Design, other: Design) -> bool:
    return one.model_copy(update={"extra_drafts": other.extra_drafts}) == other


def _designs(name: str, system: SystemSettings, params: Params) -> dict[str, Design]:
    designs = {
        str(DeciderName(name, protocol.label)): _design(protocol, system, params, f"systems.{name}.protocols[{place}]")
        for place, protocol in enumerate(system.protocols)
    }
    # Where one protocol has every seat draft, the others get those drafts for nothing.
    drafts = params.probes.drafts or any(not design.listeners for design in designs.values())
    return {decider: design.model_copy(update={"extra_drafts": drafts}) for decider, design in designs.items()}


def _design(protocol: ProtocolSettings, system: SystemSettings, params: Params, place: str) -> Design:
    def seat(agent: str, sample: int = 0) -> Seat:
        contrarian = agent == system.contrarian and sample == 0
        return Seat(agent=agent, view=view_of(agent, params, system).name, sample=sample, contrarian=contrarian)

    members, max_rounds = system.members, params.debate.max_rounds
    window = protocol.window or DEFAULT_WINDOWS.get(protocol.paradigm)
    return Design(
        seats=tuple(seat(agent, members[:number].count(agent)) for number, agent in enumerate(members)),
        schedule=_schedule(protocol.paradigm, len(members), place),
        window=window if window and window < max_rounds else None,
        max_rounds=max_rounds,
        rule=_rule(protocol.rule, system, params, place),
        judge=seat(system.judge) if system.judge and protocol.rule == "judge" else None,
        fairness_instruction=system.fairness_instruction,
        peer_names=system.peer_names,
        shuffle_peers=system.peer_order == "shuffled",
    )


def _schedule(name: str, seats: int, place: str) -> Schedule:
    if ":" not in name and name not in PARADIGMS:
        raise InputError(f'params.yaml, {place}: "{name}" is not a paradigm. {suggest(name, PARADIGMS)}')
    paradigm = PARADIGMS.get(name) or load_plugin(name, place)
    try:
        schedule = tuple(tuple((seat, tuple(sorted({seat, *to}))) for seat, to in step) for step in paradigm(seats))
        speakers = {seat for step in schedule for seat, _ in step}
        if speakers != set(range(seats)) or any(not set(to) <= speakers for step in schedule for _, to in step):
            raise ValueError(f"every seat from 0 to {seats - 1} must speak, and there are no others")
        if any(not step or len({seat for seat, _ in step}) < len(step) for step in schedule):
            raise ValueError("a step is empty, or has one seat speak twice")
    except Exception as error:
        raise InputError(
            f'params.yaml, {place}: the paradigm "{name}" cannot be used ({error}). It takes the number of seats '
            "and returns a list of steps, each a list of Speech(seat, to)."
        ) from None
    return schedule


def _rule(name: str, system: SystemSettings, params: Params, place: str) -> Rule:
    seats, debate = len(system.members), params.debate
    late = min(debate.vote_after, debate.max_rounds)
    shares = rules.SHARES | {"consensus": lambda share: share >= debate.threshold - 1e-9}
    if name in shares:
        return Rule(kind="agreement", needed=rules.seats_needed(seats, shares[name]))
    if name in rules.ONE_VOTE_EACH:
        return Rule(kind="votes", from_round=late)
    if name in ("cumulative_vote", "judge"):
        return Rule(kind="judge" if name == "judge" else "points", from_round=late)
    if name in MECHANISMS:
        _check_weighted(name, system, params, place)
        return Rule(kind="weights", mechanism=name, from_round=late)
    if ":" not in name:
        raise InputError(f'params.yaml, {place}: "{name}" is not a rule. {suggest(name, rules.RULES)}')
    if seats > rules.MOST_SEATS_FOR_OWN_RULE:
        raise InputError(
            f"params.yaml, {place}: a rule of your own takes up to {rules.MOST_SEATS_FOR_OWN_RULE} seats, "
            f"not {seats}. Use fewer members, or a built-in rule."
        )
    function = load_plugin(name, place)
    try:
        return Rule(kind="table", table=rules.tabulate(function, seats))
    except Exception as error:
        raise InputError(
            f'params.yaml, {place}: the rule "{name}" cannot be used ({error}). It takes a list with each seat\'s '
            "True, False or None, and returns True, False, or None for another round."
        ) from None


def _check_weighted(name: str, system: SystemSettings, params: Params, place: str) -> None:
    for member in system.members:
        if not _agent(member, params).gives_probability:
            raise InputError(
                f'params.yaml, {place}: the {name} rule weighs probabilities, and "{member}" gives none. '
                f"Set models.{member}.probability to stated or logprobs, or choose another rule."
            )
    if needs_fit(name) and not params.dataset.calibration:
        raise InputError(
            f"params.yaml, {place}: the {name} rule is fitted on calibration rows, and there are none. "
            "Set dataset.calibration, such as 64."
        )
